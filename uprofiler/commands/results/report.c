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

/* Orders the indices of two results of @set by function, then by machine, and then as given. */
static int by_function(const void *left, const void *right, void *set)
{
	size_t i = *(const size_t *)left, j = *(const size_t *)right;
	const struct result *a = ((struct result_set *)set)->results[i],
			    *b = ((struct result_set *)set)->results[j];

	return strcmp(a->target.function, b->target.function)	    ?:
		       strcmp(a->target.program, b->target.program) ?:
		       strcmp(a->machine.cpu, b->machine.cpu)	    ?:
								      ORDER(i, j);
}

static bool is_same_call(const struct result *a, const struct result *b)
{
	bool same = strcmp(a->target.function, b->target.function) == 0 &&
		    strcmp(a->target.program, b->target.program) == 0 &&
		    strcmp(a->machine.cpu, b->machine.cpu) == 0 &&
		    a->target.args.count == b->target.args.count;

	for (size_t i = 0; same && i < a->target.args.count; i++)
		same = strcmp(a->target.args.at[i], b->target.args.at[i]) == 0;
	return same;
}

/* Adds a row for result @index. @other is a result of another kind about the same call, or the
 * same. */
static void add_overview_row(struct table *table, const struct result_set *set, size_t index,
			     size_t other)
{
	const struct result *result = set->results[index];
	const struct view *view = &set->views[index];
	struct call_summary summary = result->kind->summarize(result);
	struct call_summary more = set->results[other]->kind->summarize(set->results[other]);

	summary.cold_ns = isfinite(summary.cold_ns.value) ? summary.cold_ns : more.cold_ns;
	summary.costliest = summary.costliest ?: more.costliest;
	summary.verdict = summary.verdict ?: more.verdict;
	summary.working_set_pages = summary.working_set_pages ?: more.working_set_pages;
	table_name(table, view->subject, 0);
	table_cell(table, NAN, "%s (%s)%s", result->machine.cpu, result->machine.arch,
		   view_caveats(view).text);
	table_value(table, summary.runtime_ns.value, text_duration);
	table_value(table, summary.cold_ns.value, text_duration);
	table_name(table, summary.costliest ?: "", 0);
	table_cell(table, (double)summary.working_set_pages, "%s",
		   summary.working_set_pages ? text_count(summary.working_set_pages, "page").text :
					       "");
	table_name(table, summary.verdict ?: "", 0);
	table_cell(table, NAN, "%s%s%s", view->label, other == index ? "" : ", ",
		   other == index ? "" : set->views[other].label);
}

/* Adds one table of the results that have timed a call, if there are several. */
static void add_overview(struct view *overview, struct result_set *set)
{
	VEC(size_t) timed AUTO_VEC = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		if (set->results[i]->kind->summarize)
			vec_push(&timed, i);
	}
	if (timed.count < 2)
		return;
	qsort_r(timed.at, timed.count, sizeof(*timed.at), by_function, set);

	struct table *table = table_add(&overview->tables, "By function and machine");

	TABLE_HEADINGS(table, "function", "machine", "#runtime", "#cold", "costliest object",
		       "#working set", "verdict", "result");
	for (size_t i = 0; i < timed.count; i++) {
		size_t index = timed.at[i], next = timed.at[i + (i + 1 < timed.count)];
		bool shares_row = set->results[index]->kind != set->results[next]->kind &&
				  is_same_call(set->results[index], set->results[next]);

		add_overview_row(table, set, index, shares_row ? next : index);
		i += shares_row;
	}
}

static struct error *run_report(void *parsed)
{
	struct result_set_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	CLEANUP(view_deinit) struct view overview = { .options = cli->view };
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
	add_overview(&overview, &set);
	html_render(&overview, set.views, set.count, &cli->startup->signals, file.stream,
		    &warnings);
	TRY(signals_check());
	/* Keep the replaced file unless it is a report, since it may be the user's only copy. */
	TRY(replacement_commit(&file, !file_head_has(path, HTML_MARK)));
	console_print_warnings(&warnings);
	console_note(&cli->console, "saved %s", path);
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "RESULT... (up to 500)",
	.summary = "write one HTML page about saved results",
	.example = "bbprof-profile.json bbprof-rank.json -o app.html",
	COMMAND_OPTIONS(option_table, .cli.view.detailed = true),
	.min_operands = 1,
	.max_operands = MAX_RESULTS,
	.run = run_report,
};
