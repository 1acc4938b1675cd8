#include "cli/job.h"
#include "output/gnuplot.h"
#include "util/file.h"
#include "util/text.h"

/* More panels than this make a picture too tall for any viewer. */
#define MOST_RESULTS 32

struct loaded {
	struct result results[MOST_RESULTS];
	char *labels[MOST_RESULTS];
};

static void loaded_deinit(struct loaded *loaded)
{
	for (size_t i = 0; i < MOST_RESULTS; i++) {
		result_deinit(&loaded->results[i]);
		free(loaded->labels[i]);
	}
}

/* A curve goes by its file's name, with the folder if that is what tells it from another. */
static char *label_of(const struct options *options, const char *path)
{
	const char *name = text_basename(path);

	vec_each(other, &options->operands) {
		if (*other != path && strcmp(text_basename(*other), text_basename(path)) == 0)
			name = path;
	}
	return xasprintf("%.*s", (int)(strlen(name) - (text_ends_with(name, ".json") ? 5 : 0)),
			 name);
}

static void keep_regions(struct result *result, unsigned int regions)
{
	size_t kept = 0;

	vec_each(page, &result->pages) {
		if (regions & 1U << page->region)
			result->pages.at[kept++] = *page;
		else
			page_record_deinit(page);
	}
	result->pages.count = kept;
}

static struct error *run_plot(const struct options *options)
{
	CLEANUP(loaded_deinit) struct loaded loaded = { 0 };
	struct plot_input inputs[MOST_RESULTS];
	AUTO_FREE char *beside = job_plot_path(options->operands.at[0]);
	const char *picture = options->output ?: beside;
	struct console console;

	TRY(gnuplot_check_path(picture));
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.at[i];

		if (file_is_same(path, picture))
			return error_new(STATUS_USAGE, "name another file with -o",
					 "the picture would replace the result %s", path);
		TRY(result_load(&loaded.results[i], path));
		keep_regions(&loaded.results[i], options->rig.regions);
		if (loaded.results[i].kind == RESULT_PROFILE && !loaded.results[i].pages.count)
			return error_new(STATUS_USAGE, "\"bbprof show\" lists its regions",
					 "%s has no pages to draw", path);
		loaded.labels[i] = label_of(options, path);
		inputs[i] = (struct plot_input){ &loaded.results[i], loaded.labels[i] };
	}
	TRY(plot_draw(inputs, options->operands.count, options->view, picture,
		      &options->rig.target.inheritance->signals));
	console_init(&console, options);
	console_note(&console, "saved %s", picture);
	return NULL;
}

const struct command plot_command = {
	.name = "plot",
	.operands = "RESULT... (up to 32)",
	.summary = "draw saved results; ranking curves are overlaid",
	.example = "small.json large.json -o curves.pdf",
	.groups = OPTIONS_PLOT,
	.least_operands = 1,
	.most_operands = MOST_RESULTS,
	.run = run_plot,
};
