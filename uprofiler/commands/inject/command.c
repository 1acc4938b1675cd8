#include "cli/save.h"
#include "commands/inject/inject_run.h"

#define USAGE "usage: bbprof inject [OPTION...] [PROGRAM FUNCTION [-- ARG...]]"

static struct error *make_brief(const struct options *options, struct brief *brief)
{
	if (options->operands.count == 1)
		return error_usage("the program lacks a function", USAGE);
	if (!options->operands.count && *options->rig.target.args)
		return error_usage("there are arguments after --, but no program before it", USAGE);
	*brief = options->inject;
	brief->target = options->rig.target;
	brief->runs = options->rig.samples;
	brief->seed = options->rig.seed;
	brief->time_limit_ns = options->rig.time_limit_ns;
	brief->regulation = options->regulate;
	return brief_complete(brief);
}

static void announce(void *console, const char *status)
{
	console_status(console, status);
}

static struct error *finish(void *task, warning_list *warnings)
{
	return critical_finish(task, warnings);
}

static struct error *run_inject(const struct options *options)
{
	struct brief brief = { 0 };
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(testbed_deinit) struct testbed testbed = { 0 };
	const char *path = options->output ?: "bbprof-inject.json";
	struct console console;

	TRY(make_brief(options, &brief));
	TRY(save_check_program(path, brief.target.program));
	console_init(&console, options);
	TRY(testbed_init(&testbed, &brief, &result.warnings));
	testbed.plant.announce = announce;
	testbed.plant.listener = &console;
	word_list_add(&result.words, options->words);

	struct error *error = campaign_run(&testbed, &result);

	testbed_stop(&testbed);
	console_clear(&console);
	if (!result.injection.points.count)
		return error;
	if (testbed.task.session.restart_reason)
		console_note(&console, "every run started the program anew (exec), because %s",
			     testbed.task.session.restart_reason);

	struct error *unsaved = save_around(&console, &result, path,
					    &(struct ending){ finish, &testbed.task }, &error);

	testbed_deinit(&testbed);
	return save_present(&console, &result, path, unsaved, error);
}

const struct command inject_command = {
	.name = "inject",
	.operands = "[PROGRAM FUNCTION [-- ARG...]]",
	.summary = "find how much bandwidth other cores may use beside a critical task",
	.example = "--max-slowdown 10% ./app control_step",
	.groups = OPTIONS_INJECT | OPTIONS_TASK | OPTIONS_BUDGETED | OPTIONS_FORMAT,
	.most_operands = 2,
	.run = run_inject,
};
