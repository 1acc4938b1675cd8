/* bbprof diff says what changed between two profiles, or two rankings. */
#include "commands/results/profile_diff.h"
#include "commands/results/result_set.h"

struct diff_options {
	struct result_set_options common;
	enum grouping grouping;
	double fail_above; /* or 0 */
};

#define OPTIONS struct diff_options
static const struct cli_option option_table[] = {
	CHOICE("by", "page|object|region", grouping, grouping_names, "what a row stands for"),
	OPTION("fail-above", "PERCENT", fail_above, option_percent,
	       "exit with status 4 if the runtime or the cold time has grown by more than this, "
	       "beyond the noise"),
	OPTION_GROUP(result_set_options, common),
	OPTION_GROUP(format_options, common.cli),
	OPTION_GROUP(row_options, common.cli),
	{ 0 },
};

/* Warns if the profiles were measured so differently that they may not be comparable. */
static void warn_of_method(const struct profile *a, const struct profile *b)
{
	const char *difference = NULL;

	if (profile_is_legacy(a) != profile_is_legacy(b))
		difference = "from bbprof and from the original BBProf, whose pages have no names";
	else if (strcmp(a->head.target.function, b->head.target.function) != 0)
		difference = "of different functions";
	else if (strcmp(a->method.backend, b->method.backend) != 0 ||
		 strcmp(a->method.mode, b->method.mode) != 0)
		difference = "from different back ends or modes";
	else if (a->head.machine.page_bytes != b->head.machine.page_bytes)
		difference = "for different page sizes";
	else if (method_regions(&a->method) != method_regions(&b->method) || !a->head.complete ||
		 !b->head.complete)
		difference = "of different regions, or incomplete";

	AUTO_FREE char *message = difference ? xasprintf("the profiles are %s", difference) : NULL;

	if (message)
		console_print_warning(message,
				      "a difference may come from that, and not from the program");
}

static struct error *print_profiles(const struct diff_options *options,
				    const struct result_set *set, const struct time_diff *times)
{
	const struct cli *cli = &options->common.cli;
	CLEANUP(view_deinit) struct view view = { .options = cli->view };
	struct profile *first, *second;

	TRY(profile_of(set->results[0], cli->operands.at[0], &first));
	TRY(profile_of(set->results[1], cli->operands.at[1], &second));

	CLEANUP(diff_deinit) struct diff diff = diff_profiles(first, second, options->grouping);

	diff.times = *times;
	diff_describe(&view, first, second, &diff);
	cli_print_record(cli, "diff", diff_schema, &diff, &view);
	warn_of_method(first, second);
	return NULL;
}

static struct error *run_diff(void *parsed)
{
	const struct diff_options *options = parsed;
	const struct cli *cli = &options->common.cli;
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	struct call_summary summaries[2];

	TRY(result_set_load(&set, &options->common, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(summaries); i++) {
		const struct result *result = set.results[i];

		if (!result->kind->summarize)
			return result_check_kind(result, &profile_kind, cli->operands.at[i]);
		summaries[i] = result->kind->summarize(result);
	}
	TRY(result_check_kind(set.results[1], set.results[0]->kind, cli->operands.at[1]));

	struct time_diff times = time_diff_of(&summaries[0], &summaries[1]);
	CLEANUP(view_deinit) struct view view = { .options = cli->view };

	/* Only profiles have pages to compare. */
	if (set.results[0]->kind == &profile_kind) {
		TRY(print_profiles(options, &set, &times));
	} else {
		time_diff_describe(&view, &times);
		cli_print_record(cli, "diff", time_diff_schema, &times, &view);
		if (strcmp(set.results[0]->target.function, set.results[1]->target.function) != 0)
			console_print_warning(
				"the results are of different functions",
				"a difference may come from that, and not from a change");
	}

	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	struct error *error = options->fail_above ?
				      time_diff_check(&times, options->fail_above, &warnings) :
				      NULL;

	console_print_warnings(&warnings);
	return error;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "RESULT RESULT",
	.summary = "say what changed between two profiles, or two rankings",
	.example = "before.json after.json --by object",
	COMMAND_OPTIONS(option_table),
	.min_operands = 2,
	.max_operands = 2,
	.run = run_diff,
};
