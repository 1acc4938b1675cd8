/* "bbprof regulate": its options, and the choice between a single run and an experiment. */
#include <math.h>

#include "cli/save.h"
#include "commands/regulate/experiments.h"
#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "process/front_end.h"
#include "regulator/options.h"
#include "regulator/source_selftest.h"
#include "stress/stressor_set.h"
#include "util/file.h"

struct regulate_options {
	struct cli cli;
	struct regulation_config config;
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
	struct regulation_config *config = member;

	config->stressed = true;
	return stress_parse(text, &config->stress) ? NULL : STRESS_HELP;
}

static const char *option_ops(void *member, const char *text)
{
	return access_parse_ops(text, member) ? NULL : "a list of " ACCESS_OPS_HELP;
}

#define OPTIONS struct regulate_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("budget", "RATE[,RATE...]", config, option_budgets,
	       "100MB/s, 5M/s (events) or 25% of full speed; one per core or experiment point",
	       .lists_quantities = true),
	OPTION("global", "RATE", config.global, option_amount,
	       "a budget for all cores together, so that one may use what the others leave"),
	OPTION("pid", "PID", config.pid, option_pid,
	       "regulate this running process, with its threads and new children", .letter = 'p'),
	OPTION("cgroup", "PATH", config.cgroup, option_text,
	       "regulate every process in this control group and below it"),
	OPTION("cpu", "LIST", config.cpus, option_cpus,
	       "the cores to regulate, or those of the program or stressors"),
	OPTION("interfere", "OP[:SIZE][xCORES]", config, option_interfere,
	       "regulate stressors with an operation of membench"),
	OPTION("source", "pmu|roi|event:NAME", config, option_source,
	       "hardware counters, the subject's own byte counts, or any perf event"),
	OPTION("model", "NAME|FORMULA", config.model, option_text,
	       "events to count as traffic, as in a76-moderate1 or '1/4*bus_access' (by "
	       "processor)"),
	CHOICE("policy", "auto|memguard|mempol", config.policy, policy_names,
	       "throttle by the module's interrupts, or by polling from another core"),
	OPTION("period", "TIME", config, option_periods,
	       "how often the budget is refilled (1ms, and less with --source roi)",
	       .lists_quantities = true),
	CHOICE("limiter", "bucket|window", config.limiter, limiter_names,
	       "a token bucket, or a sliding window"),
	OPTION("burst", "TIME", config, option_burst,
	       "the bucket's depth, or the window's length (4ms)"),
	OPTION("regulator-cpu", "N", config.regulator_cpu, option_cpu,
	       "the core on which the regulator polls"),
	FLAG("no-proof", config.no_proof, "skip the check that the source counts"),
	CHOICE("experiment", "accuracy|overhead|slowdown|isolation", config.experiment,
	       regulate_experiment_names,
	       "sweep budgets or periods; slowdown and isolation need a program"),
	OPTION("op", "LIST", config.ops, option_ops,
	       "operations for --experiment accuracy (read,write,modify)"),
	OPTION("samples", "N", config.samples, option_samples,
	       "runs for each point of an experiment", .letter = 'n'),
	CHOICE("restart", "auto|exec", repeats_effects, restart_names,
	       "with exec, an experiment may repeat the program's effects"),
	OPTION("then", "finish|kill", then_kill, option_then,
	       "at the time limit, let the program run on to its end, or kill it (finish)"),
	FLAG("show-output", show_output, "show the program's output in an experiment"),
	OPTION("time-limit", "TIME", config.time_limit_ns, option_time,
	       "stop regulating after this long, and save what there is"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};

static void options_deinit(void *options)
{
	regulation_config_deinit(&((struct regulate_options *)options)->config);
}

static struct regulation_config make_config(const struct regulate_options *options)
{
	const struct cli *cli = &options->cli;
	struct regulation_config config = options->config;

	config.child = (struct child_spec){
		.program = cli->operands.count ? cli->operands.at[0] : NULL,
		.args = cli->args,
		.startup = cli->startup,
		.traced = true,
		.output = config.experiment && !options->show_output ? CHILD_OUTPUT_DROPPED :
								       cli_program_output(cli),
	};
	return config;
}

static void print_note(void *console, const char *message)
{
	console_note(console, "%s", message);
}

static bool has_children(pid_t pid)
{
	thread_list threads AUTO_VEC = proc_threads(pid);

	vec_each(tid, &threads) {
		if (file_read_number(0, "/proc/%d/task/%d/children", pid, *tid))
			return true;
	}
	return false;
}

static void print_attached(struct console *console, const struct regulation_plan *plan)
{
	const struct regulation_config *config = &plan->config;

	if (config->pid && has_children(config->pid))
		console_note(console,
			     "the children that process %d already has are not regulated; --cgroup "
			     "covers a whole service",
			     config->pid);
	if (config->time_limit_ns)
		return;
	if (config->pid)
		console_note(console, "regulating process %d until it ends, or Ctrl-C",
			     config->pid);
	else
		console_note(console, "regulating %s until it is removed, or Ctrl-C", plan->cgroup);
}

static void print_method(struct regulate_options *options, const struct regulation_plan *plan,
			 const struct regulation_result *regulation)
{
	struct console *console = &options->cli.console;
	const struct regulation_config *asked = &options->config;

	if (!asked->source || (!asked->policy && plan->subjects == SUBJECTS_CORES) ||
	    options->cli.verbose)
		console_note(console, "regulating with --policy %s --source %s%s%s",
			     regulation->policy, regulation->source,
			     regulation->model ? " --model " : "", regulation->model ?: "");
	if (plan->shares_core)
		console_note(console, "there is no spare core, so the regulator shares core %d",
			     plan->regulator_cpu);
	if (plan->subjects == SUBJECTS_ATTACHED)
		print_attached(console, plan);
	else if (plan->subjects != SUBJECTS_PROGRAM && !asked->experiment &&
		 !plan->config.time_limit_ns)
		console_note(console, "regulating %s until Ctrl-C",
			     text_count(plan->cores.count, "core").text);
}

static struct error *regulate(struct regulate_options *options, const struct regulation_plan *plan,
			      struct regulation_result *result)
{
	struct console *console = &options->cli.console;
	const struct regulation_config *config = &plan->config;
	CLEANUP(stressor_set_deinit) struct stressor_set stressors = { 0 };
	CLEANUP(regulate_run_deinit) struct regulate_run run = { 0 };
	AUTO_FREE double *budgets = NULL;

	TRY(regulation_plan_budgets(plan, &budgets));
	if (plan->subjects == SUBJECTS_STRESSORS) {
		TRY(stressor_set_init(&stressors, &plan->cores, config->stress.bytes));
		TRY(stressor_set_start(&stressors, config->stress.op,
				       KPROFILER_PATTERN_SEQUENTIAL));
	}
	TRY(regulate_run_init(&run, plan,
			      &(struct regulate_run_spec){
				      budgets, regulation_plan_rate(plan, &config->global, 0),
				      plan->period_ns, config->time_limit_ns ?: REGULATE_RUN_NO_END,
				      stressors.stress.count ? &stressors.stress : NULL, print_note,
				      .context = console, .then_kill = options->then_kill }));
	print_method(options, plan, result);
	if (plan->subjects == SUBJECTS_ATTACHED) {
		TRY(front_end_split());
		TRY(regulate_run_attached(&run));
		front_end_exit_if_gone();
	} else {
		TRY(regulate_run(&run));
		TRY(regulate_run_await_program(&run));
	}
	TRY(regulation_result_check(&run));
	regulation_result_set_method(&run, result);
	regulation_result_add_subjects(&run, result);
	result->head.complete = !run.child.spawn.pid || !signals_interrupted();
	return NULL;
}

static struct error *run_regulate(void *parsed)
{
	struct regulate_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_deinit) struct regulation_result result = { .head.kind = &regulate_kind };
	CLEANUP(repeated_program_deinit) struct repeated_program repeated = { 0 };
	CLEANUP(regulation_plan_deinit) struct regulation_plan plan = { 0 };
	const char *path = cli->output ?: "bbprof-regulate.json";
	struct regulation_config config = make_config(options);
	struct error *error = NULL;

	if (!config.child.program && *config.child.args)
		return error_new(STATUS_USAGE,
				 "usage: bbprof regulate [OPTION...] PROGRAM [-- ARG...]",
				 "there are arguments after --, but no program before it");
	if (options->then_kill && regulation_config_subjects(&config) == SUBJECTS_ATTACHED)
		return error_usage(
			"--then kill is only for a program that bbprof starts",
			"leave it out; what bbprof attaches to runs on after the time limit");
	if (config.experiment && config.child.program && !options->repeats_effects)
		repeated_program_init(&repeated, &config.child);
	TRY(regulation_plan_init(&plan, &config));
	TRY(save_check_program(path, config.child.program));
	TRY(regulation_result_begin(&plan, &result));
	string_list_add(&result.head.words, cli->words);
	TRY(source_selftest_run(&plan, &result.head.warnings));
	if (plan.subjects == SUBJECTS_STRESSORS && !config.stress.bytes)
		stressor_set_check_default(plan.cores.at[0], plan.cores.count,
					   &result.head.warnings);
	if (config.experiment) {
		print_method(options, &plan, &result);
		error = regulate_experiment_run(
			&plan,
			&(struct regulate_experiment_progress){ console_steps, &cli->console },
			&result);
	} else {
		error = regulate(options, &plan, &result);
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
	.summary = "hold a program, a service, cores or stressors to a memory bandwidth",
	.example = "--budget 500MB/s --source roi ./app -- input.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .config.regulator_cpu = CPU_ANY),
	.deinit = options_deinit,
	.result = &regulate_kind,
	.describe = regulate_describe,
	.max_operands = 1,
	.run = run_regulate,
};
