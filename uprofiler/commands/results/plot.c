#include "cli/save.h"
#include "commands/results/result_set.h"
#include "render/gnuplot.h"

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
	CLEANUP(gallery_deinit) struct gallery gallery = { 0 };
	AUTO_FREE char *beside = save_path_beside(options->operands.at[0], ".svg");
	const char *picture = options->output ?: beside;
	struct console console;

	TRY(gnuplot_check_path(picture));
	TRY(gallery_load(&gallery, options, picture));
	for (size_t i = 0; i < options->operands.count; i++) {
		keep_regions(&gallery.results[i], options->rig.regions);
		if (gallery.results[i].kind == RESULT_PROFILE && !gallery.results[i].pages.count)
			return error_new(STATUS_USAGE, "\"bbprof show\" lists its regions",
					 "%s has no pages to draw", options->operands.at[i]);
	}
	TRY(plot_draw(gallery.inputs, options->operands.count, options->view, picture,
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
	.groups = OPTIONS_LEGACY | OPTIONS_PLOT,
	.least_operands = 1,
	.most_operands = GALLERY_MOST,
	.run = run_plot,
};
