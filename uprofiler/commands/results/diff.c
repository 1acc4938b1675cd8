/* bbprof diff says what changed between two profiles. */
#include "commands/results/profile_diff.h"
#include "commands/results/result_set.h"

struct diff_options {
	struct result_set_options common;
	enum grouping grouping;
};

#define OPTIONS struct diff_options
static const struct cli_option option_table[] = {
	CHOICE("by", "page|object|region", grouping, grouping_names, "what a row stands for"),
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

static struct error *run_diff(void *parsed)
{
	const struct diff_options *options = parsed;
	const struct cli *cli = &options->common.cli;
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	CLEANUP(view_deinit) struct view view = { .options = cli->view };
	struct profile *first, *second;

	TRY(result_set_load(&set, &options->common, NULL));
	TRY(profile_of(set.results[0], cli->operands.at[0], &first));
	TRY(profile_of(set.results[1], cli->operands.at[1], &second));

	CLEANUP(diff_deinit) struct diff diff = diff_profiles(first, second, options->grouping);

	diff_describe(&view, first, second, &diff);
	cli_print_record(cli, "diff", diff_schema, &diff, &view);
	warn_of_method(first, second);
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "RESULT RESULT",
	.summary = "say what changed between two profiles",
	.example = "before.json after.json --by object",
	COMMAND_OPTIONS(option_table),
	.min_operands = 2,
	.max_operands = 2,
	.run = run_diff,
};
