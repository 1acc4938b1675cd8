/* bbprof rank measures the runtime as more and more of a profile's top pages stay cached. */
#include "commands/rank/measure.h"

#include "experiment/input_profile.h"

struct rank_options {
	struct experiment_options common;
	bool reverse;
	double max_slowdown;
};

#define OPTIONS struct rank_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, common.cli),
	OPTION_GROUP(input_options, common),
	FLAG("reverse", reverse, "cache the least important pages first"),
	OPTION("max-slowdown", "PERCENT", max_slowdown, option_percent,
	       "also find the fewest pages that leave at most this slowdown (5%)"),
	OPTION_GROUP(live_options, common),
	OPTION_GROUP(experiment_options, common),
	{ 0 },
};

static struct error *run_rank(void *parsed)
{
	struct rank_options *options = parsed;
	const struct backend_ops *backend = options->common.spec.backend;
	CLEANUP(input_deinit) struct input input = EMPTY_INPUT;
	CLEANUP(result_deinit) struct ranking result = { .head.kind = &ranking_kind };
	CLEANUP(experiment_command_deinit) struct experiment_command command = { 0 };
	const char *path = options->common.cli.output ?: "bbprof-rank.json";

	if (backend && backend->moves_pages)
		return error_new(STATUS_USAGE,
				 "\"bbprof migrate --sweep\" measures the curve for a pool",
				 "a ranking curve needs a back end that takes the cache away");
	TRY(input_load(&input, &options->common, path));
	if (!backend && input.saved && profile_pages_start_cold(&input.profile))
		options->common.spec.backend = backend_find(input.profile.method.backend);
	options->common.spec.target.may_go_live = !input.saved;
	TRY(experiment_command_init(&command, &options->common,
				    input.saved ? &input.profile : NULL));
	TRY(experiment_command_check_output(&command, path));
	TRY(input_start(&input, &command));

	struct error *error = rank_measure(&command.experiment, &input.profile, options->reverse,
					   options->max_slowdown, &result);

	return experiment_command_conclude(&command, &result.head, &result.method, path, error);
}

const struct command rank_command = {
	.name = "rank",
	.operands = "PROGRAM [FUNCTION] [-- ARG...] | -p PID FUNCTION",
	.summary = "measure the runtime as a profile's top pages stay cached",
	.example = "bzip2 BZ2_compressBlock -- -1 -c other-notes.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .common.spec = EXPERIMENT_SPEC_DEFAULTS,
			.max_slowdown = RANK_DEFAULT_MAX_SLOWDOWN),
	.result = &ranking_kind,
	.describe = ranking_describe,
	.max_operands = 2,
	.run = run_rank,
};
