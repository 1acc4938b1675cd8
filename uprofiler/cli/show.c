#include "cli/console.h"

static struct error *run_show(const struct options *options)
{
	CLEANUP(result_deinit) struct result result = { 0 };

	TRY(result_load(&result, options->operands.at[0]));
	console_print_result(options, &result);
	return NULL;
}

const struct command show_command = {
	.name = "show",
	.operands = "RESULT",
	.summary = "print a saved result",
	.example = "bbprof-profile.json --top 40",
	.groups = OPTIONS_FORMAT | OPTIONS_ROWS,
	.least_operands = 1,
	.most_operands = 1,
	.run = run_show,
};
