/* bbprof plot draws saved results as one picture. */
#include "cli/save.h"
#include "commands/results/result_set.h"
#include "experiment/options.h"
#include "render/gnuplot.h"

/* More plots would make a picture too tall for any viewer. */
#define MAX_PLOTTED_RESULTS 32

struct plot_options {
	struct result_set_options common;
	const char *view; /* the name of the plots to draw, or "both" */
	unsigned int regions;
};

static const char *option_view(void *member, const char *text)
{
	static const char *const names[] = { "both", "objects", "importance", "address", NULL };

	return option_match_name(member, text, names) ? NULL : "both|objects|importance|address";
}

#define OPTIONS struct plot_options
static const struct cli_option option_table[] = {
	OPTION("output", "FILE", common.cli.output, option_output,
	       "picture to write: .svg, .png or .pdf (the first result's name with .svg)",
	       .letter = 'o'),
	OPTION_GROUP(result_set_options, common),
	OPTION("view", "both|objects|importance|address", view, option_view,
	       "which plots to draw for a profile"),
	OPTION("regions", "LIST", regions, option_regions,
	       "draw only the pages in these regions (all)"),
	{ 0 },
};

/* Removes the plots that --view @name does not select. A plot without a name is always kept. */
static void keep_plots(struct view *view, const char *name)
{
	size_t kept = 0;

	vec_each(plot, &view->plots) {
		if (!plot->name || strcmp(name, "both") == 0 || strcmp(name, plot->name) == 0)
			view->plots.at[kept++] = *plot;
		else
			plot_deinit(plot);
	}
	view->plots.count = kept;
}

static struct error *run_plot(void *parsed)
{
	struct plot_options *options = parsed;
	struct cli *cli = &options->common.cli;
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	AUTO_FREE char *beside = save_path_beside(cli->operands.at[0], ".svg");
	const char *picture = cli->output ?: beside;

	TRY(gnuplot_check_path(picture));
	TRY(result_set_load(&set, &options->common, picture));
	for (size_t i = 0; i < set.count; i++) {
		struct result *result = set.results[i];

		if (result->kind->keep_regions &&
		    !result->kind->keep_regions(result, options->regions))
			return error_new(STATUS_USAGE, "\"bbprof show\" lists its regions",
					 "%s has no pages to draw", cli->operands.at[i]);
	}
	result_set_describe(&set, cli);
	for (size_t i = 0; i < set.count; i++) {
		keep_plots(&set.views[i], options->view);
		if (!set.views[i].plots.count && strcmp(options->view, "both") != 0)
			return error_new(STATUS_USAGE, "leave --view out", "%s has no plot of %s",
					 cli->operands.at[i], options->view);
	}
	TRY(gnuplot_save(set.views, set.count, picture, &cli->startup->signals));
	console_note(&cli->console, "saved %s", picture);
	return NULL;
}

const struct command plot_command = {
	.name = "plot",
	.operands = "RESULT... (up to 32)",
	.summary = "draw saved results; ranking curves are overlaid",
	.example = "small.json large.json -o curves.pdf",
	COMMAND_OPTIONS(option_table, .view = "both", .regions = REGIONS_ALL),
	.min_operands = 1,
	.max_operands = MAX_PLOTTED_RESULTS,
	.run = run_plot,
};
