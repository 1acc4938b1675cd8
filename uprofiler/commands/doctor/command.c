#include "commands/doctor/checks.h"

#include <jansson.h>

#include "cli/console.h"
#include "output/document.h"
#include "result/csv.h"
#include "util/text.h"

static void print_table(const check_list *checks)
{
	static const char *const colors[] = { "\033[32m", "\033[1;33m", "\033[1;31m" };
	bool color = console_has_color(stdout);

	vec_each(check, checks) {
		AUTO_FREE char *detail = text_printable(check->detail);

		printf("%s%-4s%s  %-9s  %s\n", color ? colors[check->verdict] : "",
		       verdict_names[check->verdict], color ? "\033[0m" : "", check->name, detail);
		if (check->hint)
			printf("%17shint: %s\n", "", check->hint);
	}
}

static void print_json(const check_list *checks)
{
	json_auto_t *list = json_array();

	vec_each(check, checks) {
		AUTO_FREE char *detail = text_utf8(check->detail);

		json_array_append_new(list, json_pack("{ss ss ss ss?}", "name", check->name,
						      "status", verdict_names[check->verdict],
						      "detail", detail, "hint", check->hint));
	}

	json_t *document = document_new("doctor");

	json_object_set(document, "checks", list);
	document_print(document, stdout);
}

static void print_csv(const check_list *checks)
{
	puts("name,status,detail,hint");
	vec_each(check, checks) {
		printf("%s,%s,", check->name, verdict_names[check->verdict]);
		csv_print_text(check->detail, stdout);
		putchar(',');
		csv_print_text(check->hint ?: "", stdout);
		putchar('\n');
	}
}

static struct error *run_doctor(const struct options *options)
{
	CLEANUP(check_list_deinit) check_list checks = { 0 };

	doctor_examine(options->rig.target.inheritance, &checks);
	if (options->format == FORMAT_JSON)
		print_json(&checks);
	else if (options->format == FORMAT_CSV)
		print_csv(&checks);
	else
		print_table(&checks);
	vec_each(check, &checks) {
		if (check->verdict == VERDICT_FAIL)
			return error_new(STATUS_MACHINE, check->hint, "cannot profile here: %s",
					 check->detail);
	}
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "say what works on this machine, and how to fix the rest",
	.groups = OPTIONS_FORMAT,
	.run = run_doctor,
};
