/* bbprof show prints a saved result. */
#include "commands/results/result_set.h"
#include "experiment/profile_totals.h"

#define ROW_KINDS "page|object|region|thread|function|block"

struct show_options {
	struct result_set_options common;
	const char *rank_by; /* or NULL */
};

static const char *option_by(void *member, const char *text)
{
	static const char *const names[] = { "page",	 "object", "region", "thread",
					     "function", "block",  NULL };

	return option_match_name(member, text, names) ? NULL : ROW_KINDS;
}

#define OPTIONS struct show_options
static const struct cli_option option_table[] = {
	OPTION("by", ROW_KINDS, common.cli.view.by, option_by,
	       "what a row stands for; the last three are for a result of roi"),
	OPTION_GROUP(result_set_options, common),
	OPTION("rank-by", "NAME", rank_by, option_text,
	       "order the pages by an event or a phase (time)"),
	OPTION_GROUP(format_options, common.cli),
	OPTION_GROUP(row_options, common.cli),
	{ 0 },
};

struct totals_listing {
	enum grouping grouping;
	total_list totals;
};

#define RECORD struct total
static const struct field total_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, ENUM, .names = region_names),
	REQUIRED("share", share, REAL),
	REQUIRED("pages", pages, COUNT),
	REQUIRED("significant_pages", significant_pages, COUNT),
	REQUIRED("impact", impact.value, REAL),
	REQUIRED("impact_low", impact.low, REAL),
	REQUIRED("impact_high", impact.high, REAL),
	{ 0 },
};
#undef RECORD

#define RECORD struct totals_listing
static const struct field listing_schema[] = {
	FIELD("by", grouping, ENUM, .names = grouping_names),
	LIST("totals", totals, total_schema, .is_main = true),
	{ 0 },
};
#undef RECORD

static void print_totals(const struct cli *cli, const struct profile *profile,
			 enum grouping grouping)
{
	CLEANUP(totals_deinit) total_list totals = totals_of(profile, grouping, false);
	CLEANUP(view_deinit) struct view view = cli_view(cli, &profile->head);

	cli_print_record(cli, "totals", listing_schema,
			 &(struct totals_listing){ grouping, totals }, &view);
	console_print_warnings(&profile->head.warnings);
}

static struct error *run_show(void *parsed)
{
	const struct show_options *options = parsed;
	const struct cli *cli = &options->common.cli;
	const char *path = cli->operands.at[0];
	int grouping = parse_choice(cli->view.by ?: "page", grouping_names);
	CLEANUP(result_set_deinit) struct result_set set = { 0 };
	struct profile *profile;

	TRY(result_set_load(&set, &options->common, NULL));
	if (options->rank_by) {
		TRY(profile_of(set.results[0], path, &profile));
		TRY(profile_rank_by(profile, options->rank_by));
	}
	/* A profile's own list of objects has their cold costs, but --by object adds up its pages.
	 */
	if (grouping == BY_PAGE ||
	    (grouping != BY_OBJECT && cli_chosen_list(cli, set.results[0]))) {
		cli_print_result(cli, set.results[0]);
		return NULL;
	}
	if (grouping < 0)
		return error_new(STATUS_USAGE, "name a file that \"bbprof roi\" wrote",
				 "%s has no %ss", path, cli->view.by);
	TRY(profile_of(set.results[0], path, &profile));
	print_totals(cli, profile, grouping);
	return NULL;
}

const struct command show_command = {
	.name = "show",
	.operands = "RESULT",
	.summary = "print a saved result",
	.example = "bbprof-profile.json --by object",
	COMMAND_OPTIONS(option_table),
	.min_operands = 1,
	.max_operands = 1,
	.run = run_show,
};
