/* Saves, prints and plots a result at the end of a command. */
#pragma once

#include "cli/command.h"

/* Fails if the output @path is the same file as @input, which may be NULL. */
FALLIBLE save_check_not_input(const char *path, const char *input);
/* Fails if @path is the file @input, or is not writable. Call it before measuring. */
FALLIBLE save_check_path(const char *path, const char *input);
/* Like save_check_path(), where the input is @program, which is looked up in PATH. */
FALLIBLE save_check_program(const char *path, const char *program);

/* A callback that lets the target program run to its end after the measurement. */
struct finisher {
	bool shows_output; /* the program's output is visible, so no status line is drawn */
	struct error *(*finish)(void *context, warning_list *warnings);
	void *context;
};

/*
 * Saves @result, lets the program run to its end, and saves again if that added warnings. The first
 * save protects the result in case the program hangs or crashes. The program is not resumed if
 * *@failure holds an error other than an interrupt. If the program fails, and *@failure is NULL,
 * the error is stored there. Returns the error from saving.
 */
FALLIBLE save_and_finish_program(struct cli *cli, struct result *result, const char *path,
				 const struct finisher *finisher, struct error **failure);
/*
 * Prints @result, and plots it if it was saved. @unsaved is the error from saving, or NULL. Returns
 * @unsaved if it is set, and otherwise @error. It takes ownership of both.
 */
FALLIBLE save_present(struct cli *cli, const struct result *result, const char *path,
		      struct error *unsaved, struct error *error);
/* Saves @result, and then calls save_present(). */
FALLIBLE save_and_present(struct cli *cli, const struct result *result, const char *path,
			  struct error *error);
/* Draws the plot beside the result at @path, and says what was saved. A failure only warns. */
void save_plot(struct cli *cli, const struct result *result, const char *path);

/* Returns @path with @extension in place of ".json". The caller frees it. */
char *save_path_beside(const char *path, const char *extension);
