#include "cli/save.h"
#include "commands/inject/inject_run.h"
#include "commands/inject/options.h"
#include "experiment/options.h"

#define USAGE "usage: bbprof inject [OPTION...] [PROGRAM FUNCTION [-- ARG...]]"

static struct error *complete_brief(struct brief *brief, const struct cli *cli)
{
	if (cli->operands.count == 1)
		return error_usage("the program lacks a function", USAGE);
	if (!cli->operands.count && *cli->args)
		return error_usage("there are arguments after --, but no program before it", USAGE);
	target_spec_complete(&brief->target, cli);
	brief->seed = cli->seed;
	return brief_complete(brief);
}

static void options_deinit(void *parsed)
{
	struct inject_options *options = parsed;

	vec_free(&options->brief.levels);
	mandate_deinit(&options->brief.regulation);
}

static void announce(void *console, const char *status)
{
	console_status(console, status);
}

static struct error *finish(void *task, warning_list *warnings)
{
	return critical_finish(task, warnings);
}

static struct error *run_inject(void *parsed)
{
	struct inject_options *options = parsed;
	struct cli *cli = &options->cli;
	struct brief *brief = &options->brief;
	CLEANUP(result_deinit) struct injection_result result = { .head.kind = &inject_kind };
	CLEANUP(testbed_deinit) struct testbed testbed = { 0 };
	const char *path = cli->output ?: "bbprof-inject.json";

	TRY(complete_brief(brief, cli));
	TRY(save_check_program(path, brief->target.program));
	TRY(testbed_init(&testbed, brief, &result.head.warnings));
	testbed.plant.announce = announce;
	testbed.plant.listener = &cli->console;
	word_list_add(&result.head.words, cli->words);

	struct error *error = campaign_run(&testbed, &result);

	testbed_stop(&testbed);
	console_clear(&cli->console);
	if (!result.points.count)
		return error;
	if (testbed.task.session.restart_reason)
		console_note(&cli->console, "every run started the program anew (exec), because %s",
			     testbed.task.session.restart_reason);

	struct error *unsaved = save_around(
		cli, &result.head, path,
		&(struct ending){ brief->target.show_output, finish, &testbed.task }, &error);

	testbed_deinit(&testbed);
	return save_present(cli, &result.head, path, unsaved, error);
}

#define OPTIONS struct inject_options
const struct command inject_command = {
	.name = "inject",
	.operands = "[PROGRAM FUNCTION [-- ARG...]]",
	.summary = "find how much bandwidth other cores may use beside a critical task",
	.example = "--max-slowdown 10% ./app control_step",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(inject_options, .brief = { .target = TARGET_SPEC_DEFAULTS,
						   .regulation.regulator_cpu = CPU_ANY }),
	.deinit = options_deinit,
	.result = &inject_kind,
	.describe = inject_describe,
	.max_operands = 2,
	.run = run_inject,
};
