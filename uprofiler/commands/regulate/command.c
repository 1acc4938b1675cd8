#include <math.h>

#include "cli/save.h"
#include "commands/regulate/experiments.h"
#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "regulator/options.h"
#include "regulator/source_selftest.h"
#include "stress/stressor_set.h"

struct regulate_options {
	struct cli cli;
	struct mandate mandate;
	unsigned int repeats_effects; /* an index into restart_names */
	bool then_kill, show_output;
};

static const char *const restart_names[] = { "auto", "exec", NULL };

static const char *option_amount(void *member, const char *text)
{
	return amount_parse(text, member) ? NULL : AMOUNT_HELP;
}

static const char *option_interfere(void *member, const char *text)
{
	struct mandate *mandate = member;

	mandate->stressed = true;
	return stress_parse(text, &mandate->stress) ? NULL : STRESS_HELP;
}

static const char *option_ops(void *member, const char *text)
{
	return access_parse_ops(text, member) ? NULL : "a list of " ACCESS_OPS_HELP;
}

#define OPTIONS struct regulate_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("budget", "RATE[,RATE...]", mandate, option_budgets,
	       "as in 100MB/s, 5M/s (events) or 25% of full speed; a list is by core or by point",
	       .lists_quantities = true),
	OPTION("global", "RATE", mandate.global, option_amount,
	       "for all cores together, so that one may use what the others leave"),
	OPTION("cpu", "LIST", mandate.cpus, option_cpus,
	       "the cores to regulate, or those of the program or stressors"),
	OPTION("interfere", "OP[:SIZE][xCORES]", mandate, option_interfere,
	       "regulate stressors with an operation of membench"),
	OPTION("source", "pmu|roi|event:NAME", mandate, option_source,
	       "hardware counters, the subject's own byte counts, or any perf event"),
	OPTION("model", "NAME|FORMULA", mandate.model, option_text,
	       "as in a76-moderate1 or '1/4*bus_access' (the processor's)"),
	CHOICE("policy", "auto|memguard|mempol", mandate.policy, policy_names,
	       "by the module's interrupts, or by polling from another core"),
	OPTION("period", "TIME", mandate, option_periods,
	       "of the refills (1ms, and less with --source roi)", .lists_quantities = true),
	CHOICE("limiter", "bucket|window", mandate.limiter, limiter_names,
	       "a token bucket, or a sliding window"),
	OPTION("burst", "TIME", mandate, option_burst,
	       "the bucket's depth, or the window's length (4ms)"),
	OPTION("regulator-cpu", "N", mandate.regulator_cpu, option_cpu, "the core that polls"),
	FLAG("no-proof", mandate.no_proof, "do not first show that the source counts"),
	CHOICE("experiment", "accuracy|overhead|slowdown|isolation", mandate.study, study_names,
	       "go through budgets, or periods; the last two need a program"),
	OPTION("op", "LIST", mandate.ops, option_ops, "for accuracy (read,write,modify)"),
	OPTION("samples", "N", mandate.samples, option_samples, "runs for each point",
	       .letter = 'n'),
	CHOICE("restart", "auto|exec", repeats_effects, restart_names,
	       "with exec, an experiment may repeat the program's effects"),
	OPTION("then", "finish|kill", then_kill, option_then,
	       "at the time limit, let the program run on to its end, or kill it (finish)"),
	FLAG("show-output", show_output, "let the program's output through in an experiment"),
	OPTION("time-limit", "TIME", mandate.time_limit_ns, option_time,
	       "stop regulating after this long, and save what there is"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};

static void options_deinit(void *options)
{
	mandate_deinit(&((struct regulate_options *)options)->mandate);
}

static struct mandate make_mandate(const struct regulate_options *options)
{
	const struct cli *cli = &options->cli;
	struct mandate mandate = options->mandate;

	mandate.child = (struct child_spec){
		.program = cli->operands.count ? cli->operands.at[0] : NULL,
		.args = cli->args,
		.inheritance = cli->inheritance,
		.traced = true,
		.output = mandate.study && !options->show_output ? CHILD_OUTPUT_DROPPED :
								   cli_program_output(cli),
	};
	return mandate;
}

static void tell(void *console, const char *message)
{
	console_note(console, "%s", message);
}

static void say_method(struct regulate_options *options, const struct setup *setup,
		       const struct regulation_result *regulation)
{
	struct console *console = &options->cli.console;
	const struct mandate *asked = &options->mandate;

	if (!asked->source || (!asked->policy && setup->subjects == SUBJECTS_CORES) ||
	    options->cli.verbose)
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

static struct error *regulate(struct regulate_options *options, const struct setup *setup,
			      struct regulation_result *result)
{
	struct console *console = &options->cli.console;
	const struct mandate *mandate = &setup->mandate;
	CLEANUP(crew_deinit) struct crew crew = { 0 };
	CLEANUP(round_deinit) struct round round = { 0 };
	AUTO_FREE double *budgets = NULL;

	TRY(setup_budgets(setup, &budgets));
	if (setup->subjects == SUBJECTS_STRESSORS) {
		TRY(crew_init(&crew, &setup->cores, mandate->stress.bytes));
		TRY(crew_start(&crew, mandate->stress.op, KPROFILER_PATTERN_SEQUENTIAL));
	}
	TRY(round_init(
		&round, setup,
		&(struct round_spec){ budgets, setup_rate(setup, &mandate->global, 0),
				      setup->period_ns, mandate->time_limit_ns ?: ROUND_NO_END,
				      crew.stress.count ? &crew.stress : NULL, tell,
				      .context = console, .then_kill = options->then_kill }));
	say_method(options, setup, result);
	TRY(round_run(&round));
	TRY(round_await_program(&round));
	TRY(account_check(&round));
	account_method(&round, result);
	account_subjects(&round, result);
	result->head.complete = !round.child.spawn.pid || !signals_interrupted();
	return NULL;
}

static struct error *run_regulate(void *parsed)
{
	struct regulate_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_deinit) struct regulation_result result = { .head.kind = &regulate_kind };
	CLEANUP(repetition_deinit) struct repetition repetition = { 0 };
	CLEANUP(setup_deinit) struct setup setup = { 0 };
	const char *path = cli->output ?: "bbprof-regulate.json";
	struct mandate mandate = make_mandate(options);
	struct error *error = NULL;

	if (!mandate.child.program && *mandate.child.args)
		return error_new(STATUS_USAGE,
				 "usage: bbprof regulate [OPTION...] PROGRAM [-- ARG...]",
				 "there are arguments after --, but no program before it");
	if (mandate.study && mandate.child.program && !options->repeats_effects)
		repetition_init(&repetition, &mandate.child);
	TRY(setup_init(&setup, &mandate));
	TRY(save_check_program(path, mandate.child.program));
	TRY(account_open(&setup, &result));
	word_list_add(&result.head.words, cli->words);
	TRY(proof_run(&setup, &result.head.warnings));
	if (mandate.study) {
		say_method(options, &setup, &result);
		error = study_run(&setup, &(struct study_progress){ console_steps, &cli->console },
				  &result);
	} else {
		error = regulate(options, &setup, &result);
	}
	console_clear(&cli->console);
	if (!result.points.count && !result.subjects.count)
		return error;
	TRY(save_and_present(cli, &result.head, path, error));
	return child_pass_status((int)fmax(result.exit_status, 0));
}

const struct command regulate_command = {
	.name = "regulate",
	.operands = "[PROGRAM [-- ARG...]]",
	.summary = "hold a program, cores or stressors to a memory bandwidth",
	.example = "--budget 500MB/s --source roi ./app -- input.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .mandate.regulator_cpu = CPU_ANY),
	.deinit = options_deinit,
	.result = &regulate_kind,
	.describe = regulate_describe,
	.max_operands = 1,
	.run = run_regulate,
};
