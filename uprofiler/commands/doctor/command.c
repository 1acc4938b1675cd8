/* bbprof doctor says what works on this machine. */
#include "cli/print.h"
#include "commands/doctor/checks.h"

struct check_listing {
	check_list checks;
};

#define RECORD struct check
static const struct field check_schema[] = {
	FIELD("name", name, TEXT),
	FIELD("status", verdict, ENUM, .names = verdict_names),
	FIELD("detail", detail, TEXT),
	FIELD("hint", hint, TEXT_OR_NULL),
	{ 0 },
};
#undef RECORD

#define RECORD struct check_listing
static const struct field listing_schema[] = {
	LIST("checks", checks, check_schema, .is_main = true), { 0 }
};
#undef RECORD

static void describe(struct view *view, const check_list *checks)
{
	struct table *table = table_add(&view->tables, "Checks");

	TABLE_HEADINGS(table, "status", "check", "detail");
	vec_each(check, checks) {
		table_name(table, verdict_names[check->verdict], 0);
		table_name(table, check->name, 0);
		table_name(table, check->detail, SIZE_MAX);
		if (!check->hint)
			continue;
		table_name(table, "", 0);
		table_name(table, "", 0);
		table_cell(table, NAN, "hint: %s", check->hint);
	}
}

static struct error *run_doctor(void *parsed)
{
	const struct cli *cli = parsed;
	CLEANUP(check_list_deinit) check_list checks = { 0 };
	CLEANUP(view_deinit) struct view view = { 0 };

	doctor_run_checks(cli->startup, &checks);
	describe(&view, &checks);
	cli_print_record(cli, "doctor", listing_schema, &(struct check_listing){ checks }, &view);
	vec_each(check, &checks) {
		if (check->verdict == VERDICT_FAIL)
			return error_new(STATUS_MACHINE, check->hint, "cannot profile here: %s",
					 check->detail);
	}
	return NULL;
}

#define OPTIONS struct cli
const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "say what works on this machine, and how to fix the rest",
	COMMAND_OPTIONS(format_options),
	.run = run_doctor,
};
