/* bbprof run places a profile's top pages in a pool, and lets the program run untraced. */
#include "commands/run/place_and_run.h"
#include "experiment/options.h"
#include "util/text.h"

#define OPTIONS struct experiment_options
static const struct cli_option option_table[] = {
	OPTION("input", "FILE", input, option_file, "profile to use (bbprof-profile.json)",
	       .letter = 'i'),
	OPTION_GROUP(placement_options, cli),
	OPTION("call", "N", spec.target, option_calls,
	       "at which call to place the pages; of a range, the first (the profile's)"),
	OPTION("regions", "LIST", spec.regions, option_regions,
	       "take the top pages from these regions (all)"),
	OPTION("cpu", "N|LIST", spec.target, option_target_cpus, "keep the program on these cores"),
	{ 0 },
};

/*
 * Places the pages and reports the outcome. This is the user's real run, so an error becomes a
 * warning, unless it has damaged the program's memory.
 */
static struct error *place(struct placed_run *placed_run, struct cli *cli)
{
	CLEANUP(unmoved_list_deinit) unmoved_list unmoved = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };
	CLEANUP(string_list_deinit) string_list lines = { 0 };
	size_t placed = 0;
	struct error *error = placed_run_place(placed_run, &unmoved, &warnings, &placed);

	if (error && error->cause == CAUSE_DAMAGED)
		return error;
	if (error) {
		error = error_reword(error, "%s pages were placed: %s", placed ? "not all" : "no",
				     error->message);
		console_print_warning(error->message,
				      placed_run->trial.run.end.kind ?
					      "check the arguments after --, and --call" :
					      error->hint);
	} else {
		console_note(&cli->console, "placed %zu of %s in %s", placed,
			     text_count(placed_run->top_pages.pages.count, "page").text,
			     placed_run->pool->name);
	}
	error_free(error);
	console_print_warnings(&warnings);
	if (cli->verbose)
		unmoved_describe(&unmoved, &lines);
	console_print_lines(&lines);
	return NULL;
}

static struct error *run_program(void *parsed)
{
	struct experiment_options *options = parsed;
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
	if (!spec.target.call_given || spec.target.call == CALL_LONGEST)
		spec.target.call = profile.method.call_first ?: 1;
	spec.target.more_calls = 0;
	TRY(placed_run_init(&placed_run, &spec, &profile, name, options->top));

	struct error *error = placed_run_start(&placed_run) ?: place(&placed_run, &options->cli);

	if (!error || !placed_run.trial.run.tracee.pid)
		return error ?: run_detach(&placed_run.trial.run, UINT64_MAX);
	/* The shell waits for the program's process, so that process must exit with the status. */
	console_print_error(error);
	run_exit(&placed_run.trial.run, (int)error->status);
	error_free(error);
	return NULL;
}

const struct command run_command = {
	.name = "run",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "place a profile's top pages, detach, and let the program run",
	.example = "./app work --top 40 --pool private -- --frames 1000",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .spec = EXPERIMENT_SPEC_DEFAULTS),
	.min_operands = 2,
	.max_operands = 2,
	.run = run_program,
};
