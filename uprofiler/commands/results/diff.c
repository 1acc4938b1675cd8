#include "cli/console.h"
#include "output/document.h"
#include "result/csv.h"

struct both {
	struct result profiles[2];
};

static void both_deinit(struct both *both)
{
	result_deinit(&both->profiles[0]);
	result_deinit(&both->profiles[1]);
}

static void warn_of_method(const struct result *a, const struct result *b)
{
	const char *difference = NULL;

	if (result_is_legacy(a) != result_is_legacy(b))
		difference = "from bbprof and from the original BBProf, whose pages have no names";
	else if (strcmp(a->target.function, b->target.function) != 0)
		difference = "of different functions";
	else if (strcmp(a->backend, b->backend) != 0 || strcmp(a->mode, b->mode) != 0)
		difference = "from different back ends or modes";
	else if (a->machine.page_bytes != b->machine.page_bytes)
		difference = "for different page sizes";
	else if (result_regions(a) != result_regions(b) || !a->complete || !b->complete)
		difference = "of different regions, or incomplete";

	AUTO_FREE char *message = difference ? xasprintf("the profiles are %s", difference) : NULL;

	if (message)
		console_print_warning(message,
				      "a difference may come from that, and not from the program");
}

static struct error *run_diff(const struct options *options)
{
	CLEANUP(both_deinit) struct both both = { 0 };

	for (size_t i = 0; i < 2; i++) {
		TRY(result_load_in_mode(&both.profiles[i], options->operands.at[i],
					options->legacy_mode));
		TRY(result_check_kind(&both.profiles[i], RESULT_PROFILE, options->operands.at[i]));
	}

	CLEANUP(diff_deinit)
	struct diff diff = diff_profiles(&both.profiles[0], &both.profiles[1], options->grouping);
	struct table_style style = console_table_style(options);

	if (options->format == FORMAT_JSON) {
		json_t *document = schema_to_json(diff_schema, &diff, document_new("diff"));

		json_object_set_new(document, "by", json_string(grouping_names[diff.grouping]));
		document_print(DOCUMENT_ADD_LIST(document, "changes", change_schema, &diff.changes),
			       stdout);
	} else if (options->format == FORMAT_CSV) {
		CSV_PRINT_LIST(change_schema, &diff.changes, stdout);
	} else {
		table_print_diff(both.profiles, &diff, &style, stdout);
	}
	fflush(stdout);
	warn_of_method(&both.profiles[0], &both.profiles[1]);
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "RESULT RESULT",
	.summary = "say what changed between two profiles",
	.example = "before.json after.json --by object",
	.groups = OPTIONS_LEGACY | OPTIONS_FORMAT | OPTIONS_ROWS | OPTIONS_DIFF,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_diff,
};
