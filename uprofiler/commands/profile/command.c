/* bbprof profile measures how much each page matters to a function's runtime. */
#include "commands/profile/list_calls.h"
#include "commands/profile/view.h"
#include "experiment/event_deltas.h"
#include "experiment/experiment_command.h"
#include "experiment/profile_match.h"
#include "experiment/profile_measure.h"
#include "util/file.h"

struct profile_options {
	struct experiment_options common;
	bool append, no_allocations, list_calls;
};

#define OPTIONS struct profile_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, common.cli),
	FLAG("list-calls", list_calls, "only run the program, and print how long each call takes"),
	OPTION("phases", "LIST", common.spec.target.phases, option_names,
	       "split each impact among these functions, which FUNCTION calls"),
	OPTION("events", "LIST", common.spec.target.events, option_names,
	       "count these perf events too, as in cache-misses,page-faults"),
	OPTION("rank-by", "NAME", common.spec.rank_by, option_text,
	       "order the pages by an event or a phase (time)"),
	FLAG("append", append, "add the samples to the existing result file"),
	FLAG("no-allocations", no_allocations,
	     "do not follow the allocator, and leave heap pages unnamed"),
	OPTION("pool", "POOL", common.spec.pool, option_pool,
	       "where the move back end puts the page under test"),
	OPTION("rest", "POOL", common.spec.rest, option_pool,
	       "where the move back end puts the other pages (they stay)"),
	OPTION_GROUP(live_options, common),
	OPTION_GROUP(experiment_options, common),
	OPTION_GROUP(row_options, common.cli),
	{ 0 },
};

static struct error *check_pools(const struct experiment_spec *spec)
{
	bool moves = spec->backend && spec->backend->moves_pages;

	if (moves && !spec->pool)
		return error_new(STATUS_USAGE, "give --pool, as in --pool node:1",
				 "the move back end has no pool to move the pages into");
	if (moves &&
	    (spec->target.pid || (spec->target.restart && spec->target.restart->uses_real_calls)))
		return error_usage("live trials cannot move pages",
				   "leave --backend move out, or have bbprof start the program "
				   "without --restart live");
	if (!moves && (spec->pool || spec->rest))
		return error_new(STATUS_USAGE, "add --backend move, or leave the pools out",
				 "only the move back end profiles with pools");
	return NULL;
}

static struct error *run_profile(void *parsed)
{
	struct profile_options *options = parsed;
	struct experiment_spec *spec = &options->common.spec;
	CLEANUP(result_deinit) struct profile earlier = EMPTY_PROFILE, result = EMPTY_PROFILE;
	CLEANUP(experiment_command_deinit) struct experiment_command command = { 0 };
	const char *path = options->common.cli.output ?: DEFAULT_PROFILE;
	AUTO_CLOSE int lock = -1;

	if (options->list_calls && spec->target.pid)
		return error_usage(
			"--list-calls cannot time every call of a running process",
			"\"bbprof functions -p\" gives a function's calls and their time");
	if (options->list_calls)
		return list_calls(&options->common);
	if (options->append)
		TRY(file_lock_name(path, &lock));

	bool append = options->append && !access(path, F_OK);

	if (options->append && (spec->target.events || spec->target.phases))
		return error_new(STATUS_USAGE, "leave --append out, and take more samples with -n",
				 "samples of events and phases cannot be appended");
	TRY(check_pools(spec));
	if (append)
		TRY(profile_load(&earlier, path));
	spec->target.names_allocations = !options->no_allocations;
	spec->target.may_go_live = !options->append && !spec->pool;
	TRY(experiment_command_init(&command, &options->common, append ? &earlier : NULL));
	TRY(event_deltas_check(&command.experiment));
	TRY(experiment_command_check_output(&command, path));
	if (append)
		TRY(match_method(&command.experiment, &earlier, path));
	else if (options->append)
		console_note(&command.cli->console, "%s does not exist yet, so this starts it",
			     path);
	TRY(experiment_command_start(&command));
	if (append)
		TRY(match_method(&command.experiment, &earlier, path));

	struct error *error =
		profile_measure(&command.experiment, append ? &earlier : NULL, &result);

	return experiment_command_conclude(&command, &result.head, &result.method, path, error);
}

const struct command profile_command = {
	.name = "profile",
	.operands = "PROGRAM [FUNCTION] [-- ARG...] | -p PID FUNCTION",
	.summary = "measure how much each memory page matters to a function's runtime",
	.example = "bzip2 BZ2_compressBlock -- -1 -c notes.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .common.spec = EXPERIMENT_SPEC_DEFAULTS),
	.result = &profile_kind,
	.describe = profile_describe,
	.max_operands = 2,
	.run = run_profile,
};
