/* bbprof report writes one HTML page about saved results. */
#include "cli/save.h"
#include "commands/results/result_set.h"
#include "render/html.h"
#include "util/file.h"

#define OPTIONS struct result_set_options
static const struct cli_option option_table[] = {
	OPTION("output", "FILE", cli.output, option_output,
	       "HTML file to write (the first result's name with .html)", .letter = 'o'),
	{ .group = result_set_options },
	{ 0 },
};

static struct error *run_report(void *parsed)
{
	struct result_set_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	CLEANUP(replacement_deinit) struct replacement file = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	AUTO_FREE char *beside = save_path_beside(cli->operands.at[0], ".html");
	const char *path = cli->output ?: beside;

	TRY(result_set_load(&set, options, path));
	if (text_ends_with(path, ".json"))
		return error_new(STATUS_USAGE, "end the name after -o in .html",
				 "%s is the name of a result, and a report is HTML", path);
	TRY(replacement_init(&file, path));
	result_set_describe(&set, cli);
	html_render(set.views, set.count, &cli->startup->signals, file.stream, &warnings);
	TRY(signals_check());
	/* Keep the replaced file unless it is a report, since it may be the user's only copy. */
	TRY(replacement_commit(&file, !file_head_has(path, HTML_MARK)));
	console_print_warnings(&warnings);
	console_note(&cli->console, "saved %s", path);
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "RESULT... (up to 32)",
	.summary = "write one HTML page about saved results",
	.example = "bbprof-profile.json bbprof-rank.json -o app.html",
	COMMAND_OPTIONS(option_table, .cli.view.detailed = true),
	.min_operands = 1,
	.max_operands = MAX_RESULTS,
	.run = run_report,
};
