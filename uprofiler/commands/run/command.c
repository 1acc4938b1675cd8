/* bbprof run applies a plan or places a profile's top pages, and lets the program run untraced. */
#include "commands/run/apply_to_process.h"
#include "commands/run/place_and_run.h"
#include "commands/run/run_plan.h"
#include "experiment/live_options.h"
#include "util/text.h"

struct run_options {
	struct experiment_options common;
	const char *plan; /* or NULL */
};

#define OPTIONS struct run_options
static const struct cli_option option_table[] = {
	OPTION("plan", "RESULT", plan, option_file,
	       "apply the placement that migrate has confirmed; it needs no FUNCTION"),
	OPTION("pid", "PID", common.spec.target.pid, option_pid,
	       "apply the plan to this running process", .letter = 'p'),
	OPTION("input", "FILE", common.input, option_file, "profile to use (bbprof-profile.json)",
	       .letter = 'i'),
	OPTION_GROUP(placement_options, common),
	OPTION("call", "N", common.spec.target, option_calls,
	       "at which call to place the pages; of a range, the first (the profile's)"),
	OPTION("regions", "LIST", common.spec.regions, option_regions,
	       "take the top pages from these regions (all)"),
	OPTION("cpu", "N|LIST", common.spec.target, option_target_cpus,
	       "keep the program on these cores"),
	{ 0 },
};

/* Places the pages and reports the outcome. */
static struct error *place(struct placed_run *placed_run, struct cli *cli)
{
	CLEANUP(unmoved_list_deinit) unmoved_list unmoved = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(string_list_deinit) string_list lines = { 0 };
	size_t placed = 0;
	struct error *error = placed_run_place(placed_run, &unmoved, &warnings, &placed);

	if (!error)
		console_note(&cli->console, "placed %zu of %s in %s", placed,
			     text_count(placed_run->top_pages.pages.count, "page").text,
			     placed_run->pool->name);
	TRY(placed_run_excuse(&placed_run->trial.run, error,
			      placed ? "not all pages were placed" : "no pages were placed"));
	console_print_warnings(&warnings);
	if (cli->verbose)
		unmoved_describe(&unmoved, &lines);
	console_print_lines(&lines);
	return NULL;
}

static struct error *run_profile(struct experiment_options *options)
{
	CLEANUP(result_deinit) struct profile profile = EMPTY_PROFILE;
	CLEANUP(placed_run_deinit) struct placed_run placed_run = { 0 };
	const char *name = options->input ?: DEFAULT_PROFILE;
	struct experiment_spec spec = options->spec;

	if (!spec.pool)
		return options_lack_pool();
	if (!options->input && access(name, F_OK))
		return error_new(STATUS_USAGE, "run \"bbprof profile\" first, or name one with -i",
				 "there is no profile %s", name);
	TRY(profile_load(&profile, name));
	target_spec_complete(&spec.target, &options->cli);
	TRY(live_options_choose_whole_run(&spec.target, &options->cli));
	TRY(placed_run_init(&placed_run, &spec, &profile, name, options->top));
	return placed_run_end(&placed_run.trial.run,
			      placed_run_start(&placed_run) ?: place(&placed_run, &options->cli));
}

static struct error *run_program(void *parsed)
{
	struct run_options *options = parsed;
	struct experiment_options *common = &options->common;
	const struct target_spec *target = &common->spec.target;

	if (target->pid && (!options->plan || common->cli.operands.count || *common->cli.args ||
			    target->call_given || target->cpu != CPU_ANY))
		return error_usage("-p applies a plan to a process as it is",
				   "give only --plan RESULT and -p PID");
	if (!target->pid && !common->cli.operands.count)
		return error_usage("\"bbprof run\" needs more arguments",
				   "name the program, or give -p PID for one that is running");
	if (!options->plan && !common->spec.pool && common->cli.operands.count < 2)
		return error_usage("run needs a plan, or a pool",
				   "give --plan bbprof-migrate.json, or --pool for the top pages "
				   "of a profile");
	if (!options->plan)
		return run_profile(common);
	if (common->cli.operands.count > 1)
		return error_usage("a plan names its function itself",
				   "give only the program, and its arguments after --");
	if (common->input || common->spec.pool || common->spec.rest || common->top ||
	    common->spec.regions != REGIONS_ALL)
		return error_usage("a plan says what goes where",
				   "leave out --input, --pool, --rest, --top and --regions");
	return (target->pid ? apply_to_process : run_plan)(common, options->plan);
}

const struct command run_command = {
	.name = "run",
	.operands = "PROGRAM [FUNCTION] [-- ARG...] | -p PID",
	.summary = "apply a plan or place a profile's top pages, and let the program run",
	.example = "--plan bbprof-migrate.json ./app -- --frames 1000",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .common.spec = EXPERIMENT_SPEC_DEFAULTS),
	.max_operands = 2,
	.run = run_program,
};
