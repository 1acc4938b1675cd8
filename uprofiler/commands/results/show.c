#include "cli/console.h"
#include "output/document.h"
#include "result/csv.h"

static void print_totals(const struct options *options, const struct result *profile)
{
	CLEANUP(totals_deinit) total_list totals = totals_of(profile, options->grouping, false);
	struct table_style style = console_table_style(options);

	if (options->format == FORMAT_JSON) {
		json_t *document = document_new("totals");

		json_object_set_new(document, "by", json_string(grouping_names[options->grouping]));
		document_print(DOCUMENT_ADD_LIST(document, "totals", total_schema, &totals),
			       stdout);
	} else if (options->format == FORMAT_CSV) {
		CSV_PRINT_LIST(total_schema, &totals, stdout);
	} else {
		table_print_totals(profile, options->grouping, &style, stdout);
	}
	fflush(stdout);
	console_print_warnings(options, profile);
}

static struct error *run_show(const struct options *options)
{
	CLEANUP(result_deinit) struct result result = { 0 };

	TRY(result_load_in_mode(&result, options->operands.at[0], options->legacy_mode));
	if (options->order_given) {
		TRY(result_check_kind(&result, RESULT_PROFILE, options->operands.at[0]));
		TRY(result_rank_by(&result, options->rig.rank_by));
	}
	if (options->breakdown && result.kind != RESULT_ROI)
		return error_new(STATUS_USAGE, "name a file that \"bbprof roi\" wrote",
				 "%s has no %s", options->operands.at[0],
				 breakdown_keys[options->breakdown]);
	if (options->grouping <= BY_PAGE ||
	    (options->grouping == BY_REGION && result.kind == RESULT_ROI)) {
		console_print_result(options, &result);
		return NULL;
	}
	TRY(result_check_kind(&result, RESULT_PROFILE, options->operands.at[0]));
	print_totals(options, &result);
	return NULL;
}

const struct command show_command = {
	.name = "show",
	.operands = "RESULT",
	.summary = "print a saved result",
	.example = "bbprof-profile.json --by object",
	.groups = OPTIONS_LEGACY | OPTIONS_FORMAT | OPTIONS_ROWS | OPTIONS_GROUP | OPTIONS_ORDER,
	.least_operands = 1,
	.most_operands = 1,
	.run = run_show,
};
