/* "bbprof inject": sets up the testbed, runs the experiments, and saves the result. */
#include "cli/save.h"
#include "commands/inject/inject_run.h"
#include "commands/inject/options.h"
#include "experiment/options.h"

#define USAGE "usage: bbprof inject [OPTION...] [PROGRAM FUNCTION [-- ARG...]]"

static struct error *complete_config(struct inject_config *config, const struct cli *cli)
{
	if (cli->operands.count == 1)
		return error_usage("a program is named, but no function to time", USAGE);
	if (!cli->operands.count && *cli->args)
		return error_usage("there are arguments after --, but no program before it", USAGE);
	target_spec_complete(&config->target, cli);
	config->seed = cli->seed;
	return inject_config_complete(config);
}

static void options_deinit(void *parsed)
{
	struct inject_options *options = parsed;

	vec_free(&options->config.levels);
	regulation_config_deinit(&options->config.regulation);
}

static void show_status(void *console, const char *status)
{
	console_status(console, status);
}

static struct error *finish_task(void *task, warning_list *warnings)
{
	return critical_task_finish(task, warnings);
}

static struct error *run_inject(void *parsed)
{
	struct inject_options *options = parsed;
	struct cli *cli = &options->cli;
	struct inject_config *config = &options->config;
	CLEANUP(result_deinit) struct injection_result result = { .head.kind = &inject_kind };
	CLEANUP(testbed_deinit) struct testbed testbed = { 0 };
	const char *path = cli->output ?: "bbprof-inject.json";

	TRY(complete_config(config, cli));
	TRY(save_check_program(path, config->target.program));
	TRY(testbed_init(&testbed, config, &result.head.warnings));
	testbed.ops.progress = show_status;
	testbed.ops.progress_context = &cli->console;
	string_list_add(&result.head.words, cli->words);

	struct error *error = inject_run(&testbed, &result);

	testbed_stop(&testbed);
	console_clear(&cli->console);
	if (!result.points.count)
		return error;
	if (testbed.task.session.restart_reason)
		console_note(&cli->console, "every run started the program anew (exec), because %s",
			     testbed.task.session.restart_reason);

	struct error *unsaved = save_and_finish_program(
		cli, &result.head, path,
		&(struct finisher){ config->target.show_output, finish_task, &testbed.task },
		&error);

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
	COMMAND_OPTIONS(inject_options, .config = { .target = TARGET_SPEC_DEFAULTS,
						    .regulation.regulator_cpu = CPU_ANY }),
	.deinit = options_deinit,
	.result = &inject_kind,
	.describe = inject_describe,
	.max_operands = 2,
	.run = run_inject,
};
