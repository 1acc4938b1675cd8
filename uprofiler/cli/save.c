#include "cli/save.h"

#include <fcntl.h>

#include "cli/print.h"
#include "render/gnuplot.h"
#include "result/write.h"
#include "util/file.h"
#include "util/text.h"

struct error *save_check_not_input(const char *path, const char *input)
{
	if (!input || (strcmp(path, input) != 0 && !file_is_same(path, input)))
		return NULL;
	return error_new(STATUS_USAGE, "name another file with -o", "the output would replace %s",
			 input);
}

struct error *save_check_path(const char *path, const char *input)
{
	return save_check_not_input(path, input) ?: file_check_writable(path);
}

struct error *save_check_program(const char *path, const char *program)
{
	AUTO_FREE char *found = program ? file_find_program(program) : NULL;

	return save_check_path(path, found);
}

char *save_path_beside(const char *path, const char *extension)
{
	size_t length = strlen(path) - (text_ends_with(path, ".json") ? strlen(".json") : 0);

	return xasprintf("%.*s%s", (int)length, path, extension);
}

void save_plot(struct cli *cli, const struct result *result, const char *path)
{
	CLEANUP(view_deinit) struct view view = cli_view(cli, result);
	AUTO_FREE char *picture = save_path_beside(path, ".svg");
	bool wanted = !cli->no_plot && !file_is_stream(path);
	struct error *error =
		wanted ? gnuplot_save(&view, 1, picture, &cli->startup->signals) : NULL;

	if (wanted && !error)
		console_note(&cli->console, "saved %s, and its plot %s", path, picture);
	else
		console_note(&cli->console, "saved %s", path);
	console_clear(&cli->console);
	if (error && error->cause != CAUSE_INTERRUPTED)
		console_print_warning(error->message, error->hint);
	error_free(error);
}

struct error *save_present(struct cli *cli, const struct result *result, const char *path,
			   struct error *unsaved, struct error *error)
{
	if (!file_is_stream(path) || !file_is_same(path, "/proc/self/fd/1"))
		cli_print_result(cli, result);
	if (unsaved) {
		error_free(error);
		return unsaved;
	}
	save_plot(cli, result, path);
	return error;
}

struct error *save_and_present(struct cli *cli, const struct result *result, const char *path,
			       struct error *error)
{
	return save_present(cli, result, path, result_save(result, path, true), error);
}

struct error *save_and_finish_program(struct cli *cli, struct result *result, const char *path,
				      const struct finisher *finisher, struct error **failure)
{
	bool saves_twice = !file_is_stream(path);
	struct error *unsaved = saves_twice ? result_save(result, path, true) : NULL;
	size_t warnings = result->warnings.count;
	AUTO_CLOSE int saved = saves_twice ? open(path, O_PATH | O_CLOEXEC) : -1;
	AUTO_FREE char *saved_file = xasprintf("/proc/self/fd/%d", saved);

	/* Ctrl-C stops only the measurement, so the program still runs to its end. */
	if (!*failure || (*failure)->cause == CAUSE_INTERRUPTED) {
		console_clear(&cli->console);
		if (!finisher->shows_output)
			console_status(&cli->console, "waiting for the program to end");

		struct error *finish_error =
			finisher->finish(finisher->context, &result->warnings) ?: signals_check();

		if (*failure)
			error_free(finish_error);
		else
			*failure = finish_error;
	}
	if (*failure && (*failure)->cause != CAUSE_INTERRUPTED)
		warning_add(&result->warnings, "target_failed", (*failure)->hint ?: "", "%s",
			    (*failure)->message);
	/* If another bbprof has replaced our first save meanwhile, keep its file as PATH.old. */
	if (!unsaved && (!saves_twice || result->warnings.count != warnings))
		unsaved = result_save(result, path, !file_is_same(path, saved_file));
	/* The failure is printed as an error, so do not print it as a warning too. */
	warning_remove(&result->warnings, "target_failed");
	return unsaved;
}
