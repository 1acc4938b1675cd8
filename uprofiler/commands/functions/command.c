/* bbprof functions lists where the time goes, and suggests a function to profile. */
#include "cli/save.h"
#include "commands/functions/launch.h"
#include "commands/functions/result_builder.h"
#include "experiment/options.h"
#include "target/real_run.h"

#define DEFAULT_ATTACHED_NS (3 * NS_PER_S)
#define DEFAULT_KILLED_NS (10 * NS_PER_S)

struct functions_options {
	struct cli cli;
	struct target_spec target;
	uint64_t time_limit_ns;
};

#define OPTIONS struct functions_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("pid", "PID", target.pid, option_pid, "attach to this running process",
	       .letter = 'p'),
	OPTION("time-limit", "TIME", time_limit_ns, option_time,
	       "stop sampling after this long (3s with -p, 10s with --then kill, or else at the "
	       "program's end)"),
	OPTION("then", "finish|kill", target.then_kill, option_then,
	       "let the program end after the time limit, or kill it (for servers)"),
	FLAG("show-output", target.show_output, "show the program's output"),
	OPTION("timeout", "TIME", target, option_timeout,
	       "limit for the program's start, and for its end after the time limit (60s, and none "
	       "for its end)"),
	OPTION_GROUP(row_options, cli),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};

/* The program or process, and what has been found out about it. */
struct listing {
	struct target target;
	struct run run;
	struct live live;
	struct sampling sampling;
};

static void listing_deinit(struct listing *listing)
{
	live_deinit(&listing->live);
	sampling_deinit(&listing->sampling);
	run_deinit(&listing->run);
	target_deinit(&listing->target);
}

static struct error *check_operands(const struct functions_options *options)
{
	const struct target_spec *target = &options->target;
	const struct cli *cli = &options->cli;

	if (!target->pid && !cli->operands.count)
		return error_hint(
			error_new(STATUS_USAGE, NULL, "\"bbprof functions\" needs a PROGRAM or -p"),
			"usage: bbprof functions [OPTION...] %s", cli->command->operands);
	if (target->pid && (cli->operands.count || *cli->args))
		return error_usage("-p takes the place of PROGRAM and its arguments",
				   "give only one of the two");
	if (target->pid && (target->then_kill || target->show_output))
		return error_new(STATUS_USAGE,
				 "leave that out, or name the PROGRAM to have it started",
				 "-p leaves a process running as it is, so it cannot have %s",
				 target->then_kill ? "--then kill" : "--show-output");
	return NULL;
}

static struct error *measure_process(struct listing *listing)
{
	TRY(live_open_process(&listing->run, &listing->target));
	/* This reads every library's symbols, which is best done before anything is traced. */
	listing->sampling.table.run = &listing->run;
	function_table_refresh(&listing->sampling.table);
	TRY(live_attach(&listing->live, &listing->run));
	return sampling_run(&listing->sampling);
}

/* A program that replaces itself by exec counts as a wrapper, so only the last one is listed. */
static struct error *measure_program(struct listing *listing)
{
	TRY(launch_real_run(&listing->run, &listing->target));
	do {
		sampling_deinit(&listing->sampling);
		TRY(launch_reach_program(&listing->run));
		listing->sampling.table.run = &listing->run;
		function_table_refresh(&listing->sampling.table);
		live_adopt(&listing->live, &listing->run);
		TRY(sampling_run(&listing->sampling));
	} while (listing->run.replaced && !listing->run.end.kind);
	return NULL;
}

static struct error *finish_program(void *context, warning_list *warnings)
{
	struct run *run = context;
	const struct target_spec *spec = &run->target->spec;

	if (spec->pid || (spec->then_kill && !run->end.kind))
		return NULL;
	signals_acknowledge();
	run->untraced = !run->end.kind;
	run->tracee.is_live = !run->untraced;
	run_renew_deadline(run);

	struct error *error = finish_run(run);

	run_warn_of_status(run, warnings);
	return error;
}

/* Explains an empty list by the program's failure, if it has failed. Takes ownership of @error. */
static struct error *blame_failure(struct run *run, struct error *error)
{
	if (run->target->spec.pid || !run->end.value)
		return error;
	error_free(error);
	run->tracee.is_live = true;
	return run_explain_end(run, &run->end);
}

static struct error *conclude(struct cli *cli, struct listing *listing, const char *path,
			      struct error *error)
{
	CLEANUP(result_deinit) struct function_list list = { .head.kind = &function_list_kind };
	const struct target_spec *spec = &listing->target.spec;

	if (error && (error->cause != CAUSE_INTERRUPTED || !listing->sampling.table.samples))
		return error;

	struct error *empty = function_list_build(&list, &listing->sampling);

	if (empty) {
		error_free(error);
		return blame_failure(&listing->run, empty);
	}
	list.head.complete = !error;
	if (spec->pid && (listing->run.end.kind || listing->run.replaced))
		warning_add(&list.head.warnings, "process_ended",
			    "name the program to have it started, or attach to its successor",
			    "process %d has %s", spec->pid,
			    listing->run.end.kind ? "ended" : "replaced its program by exec");

	struct error *unsaved = save_and_finish_program(
		cli, &list.head, path,
		&(struct finisher){ spec->show_output, finish_program, &listing->run }, &error);

	run_deinit(&listing->run);
	console_clear(&cli->console);
	return save_present(cli, &list.head, path, unsaved, error);
}

static struct error *run_functions(void *parsed)
{
	struct functions_options *options = parsed;
	struct target_spec *spec = &options->target;
	struct cli *cli = &options->cli;
	const char *path = cli->output ?: "bbprof-functions.json";
	uint64_t default_ns = spec->pid	      ? DEFAULT_ATTACHED_NS :
			      spec->then_kill ? DEFAULT_KILLED_NS :
						0;
	CLEANUP(listing_deinit) struct listing listing = { 0 };

	TRY(check_operands(options));
	target_spec_complete(spec, cli);
	spec->program = spec->pid ? NULL : cli->operands.at[0];
	TRY(target_init(&listing.target, spec));
	TRY(save_check_path(path, listing.target.program.path));
	listing.sampling = (struct sampling){ &listing.live, cli->seed,
					      .limit_ns = options->time_limit_ns ?: default_ns };
	if (!spec->show_output)
		console_status(&cli->console, "sampling");

	struct error *error = spec->pid ? measure_process(&listing) : measure_program(&listing);

	console_clear(&cli->console);
	return conclude(cli, &listing, path, error);
}

const struct command functions_command = {
	.name = "functions",
	.operands = "PROGRAM [-- ARG...] | -p PID",
	.summary = "list where the time goes, and which function to profile",
	.example = "bzip2 -- -1 -c notes.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .target = TARGET_SPEC_DEFAULTS),
	.result = &function_list_kind,
	.describe = function_list_describe,
	.max_operands = 1,
	.run = run_functions,
};
