/* What becomes of a result: it is saved, printed and plotted. */
#pragma once

#include "cli/command.h"

/* Fails if @path is the file @input, which may be NULL. */
FALLIBLE save_check_spares(const char *path, const char *input);
/* And finds out before measuring whether a result can be saved there. */
FALLIBLE save_check_path(const char *path, const char *input);
/* The same where the input is a program, as the user has named it. */
FALLIBLE save_check_program(const char *path, const char *program);

/* Lets a program end. */
struct ending {
	bool shows_output;
	struct error *(*finish)(void *context, warning_list *warnings);
	void *context;
};

/*
 * The program's end can add warnings, and can hang or crash, so the result is saved before it too.
 * It is left out after a @failure, and may set that. Returns why the result is not saved.
 */
FALLIBLE save_around(struct cli *cli, struct result *result, const char *path,
		     const struct ending *ending, struct error **failure);
/* Prints @result, and plots it unless it is @unsaved. Returns that error, or else @error. */
FALLIBLE save_present(struct cli *cli, const struct result *result, const char *path,
		      struct error *unsaved, struct error *error);
/* Saves @result, and then does the same. */
FALLIBLE save_and_present(struct cli *cli, const struct result *result, const char *path,
			  struct error *error);
/* A plot that fails costs a warning, and not the result. */
void save_plot(struct cli *cli, const struct result *result, const char *path);

/* The file that goes beside the result at @path. */
char *save_path_beside(const char *path, const char *extension);
