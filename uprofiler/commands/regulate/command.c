#include <math.h>

#include "commands/regulate/experiments.h"
#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "experiment/experiment_command.h"
#include "regulator/source_selftest.h"
#include "stress/stressor_set.h"

static struct mandate make_mandate(const struct options *options)
{
	const struct target_spec *target = &options->rig.target;
	struct mandate mandate = options->regulate;

	mandate.samples = options->rig.samples;
	mandate.time_limit_ns = options->rig.time_limit_ns;
	mandate.child = (struct child_spec){
		.program = options->operands.count ? options->operands.at[0] : NULL,
		.args = target->args,
		.inheritance = target->inheritance,
		.traced = true,
		.output = mandate.study && !target->show_output ? CHILD_OUTPUT_DROPPED :
								  job_program_output(options),
	};
	return mandate;
}

static void tell(void *console, const char *message)
{
	console_note(console, "%s", message);
}

static void say_method(struct console *console, const struct setup *setup,
		       const struct regulation_result *regulation)
{
	const struct mandate *asked = &console->options->regulate;

	if (!asked->source || (!asked->policy && setup->subjects == SUBJECTS_CORES) ||
	    console->options->verbose)
		console_note(console, "regulating with --policy %s --source %s%s%s",
			     regulation->policy, regulation->source,
			     regulation->model ? " --model " : "", regulation->model ?: "");
	if (setup->crowded)
		console_note(console, "no core is to spare, so the regulator shares core %d",
			     setup->regulator_cpu);
	if (setup->subjects != SUBJECTS_PROGRAM && !asked->study && !setup->mandate.time_limit_ns)
		console_note(console, "regulating %s until Ctrl-C",
			     text_count(setup->cores.count, "core").text);
}

static struct error *regulate(struct console *console, const struct setup *setup,
			      struct result *result)
{
	const struct mandate *mandate = &setup->mandate;
	CLEANUP(crew_deinit) struct crew crew = { 0 };
	CLEANUP(round_deinit) struct round round = { 0 };
	AUTO_FREE double *budgets = NULL;

	TRY(setup_budgets(setup, &budgets));
	if (setup->subjects == SUBJECTS_STRESSORS) {
		TRY(crew_init(&crew, &setup->cores, mandate->stress.bytes));
		TRY(crew_start(&crew, mandate->stress.op, KPROFILER_PATTERN_SEQUENTIAL));
	}
	TRY(round_init(&round, setup,
		       &(struct round_spec){
			       budgets, setup_rate(setup, &mandate->global, 0), setup->period_ns,
			       mandate->time_limit_ns ?: ROUND_NO_END,
			       crew.stress.count ? &crew.stress : NULL, tell, .context = console,
			       .then_kill = console->options->rig.target.then_kill }));
	say_method(console, setup, &result->regulation);
	TRY(round_run(&round));
	TRY(round_await_program(&round));
	TRY(account_check(&round));
	account_method(&round, result);
	account_subjects(&round, result);
	result->complete = !round.child.pid || !signals_interrupted();
	return NULL;
}

static struct error *run_regulate(const struct options *options)
{
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(repetition_deinit) struct repetition repetition = { 0 };
	CLEANUP(setup_deinit) struct setup setup = { 0 };
	const struct regulation_result *regulation = &result.regulation;
	const char *path = options->output ?: "bbprof-regulate.json";
	struct mandate mandate = make_mandate(options);
	struct error *error = NULL;
	struct console console;

	if (!mandate.child.program && *mandate.child.args)
		return error_new(STATUS_USAGE,
				 "usage: bbprof regulate [OPTION...] PROGRAM [-- ARG...]",
				 "there are arguments after --, but no program before it");
	if (mandate.study && mandate.child.program && options->rig.target.restart != RESTART_EXEC)
		repetition_init(&repetition, &mandate.child);
	TRY(setup_init(&setup, &mandate));
	TRY(save_check_program(path, mandate.child.program));
	console_init(&console, options);
	TRY(account_open(&setup, &result));
	word_list_add(&result.words, options->words);
	TRY(proof_run(&setup, &result.warnings));
	if (mandate.study) {
		say_method(&console, &setup, regulation);
		error = study_run(&setup, &(struct study_progress){ console_steps, &console },
				  &result);
	} else {
		error = regulate(&console, &setup, &result);
	}
	console_clear(&console);
	if (!regulation->points.count && !regulation->subjects.count)
		return error;
	TRY(save_present(&console, &result, path, result_save(&result, path, true), error));
	return child_pass_status((int)fmax(regulation->exit_status, 0));
}

const struct command regulate_command = {
	.name = "regulate",
	.operands = "[PROGRAM [-- ARG...]]",
	.summary = "hold a program, cores or stressors to a memory bandwidth",
	.example = "--budget 500MB/s --source roi ./app -- input.txt",
	.groups = OPTIONS_REGULATE | OPTIONS_REGULATOR | OPTIONS_STUDY | OPTIONS_FORMAT,
	.most_operands = 1,
	.run = run_regulate,
};
