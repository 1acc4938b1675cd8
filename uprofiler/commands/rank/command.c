#include "commands/rank/measure.h"

#include "experiment/input_profile.h"

static struct error *run_rank(const struct options *options)
{
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(job_deinit) struct job job = { 0 };
	const char *path = options->output ?: "bbprof-rank.json";

	if (strcmp(options->rig.backend, "move") == 0)
		return error_new(STATUS_USAGE, "\"bbprof migrate --sweep\" is the curve for a pool",
				 "a ranking curve needs a back end that takes the cache away");
	TRY(input_load(&input, options, path));
	TRY(job_init(&job, options, input.saved ? &input.profile : NULL));
	TRY(job_check_output(&job, path));
	TRY(input_start(&input, &job));

	struct error *error = rank_measure(&job.rig, &input.profile, options->reverse, &result);

	return job_conclude(&job, &result, path, error);
}

const struct command rank_command = {
	.name = "rank",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "measure the runtime as a profile's top pages stay cached",
	.example = "bzip2 BZ2_compressBlock -- -1 -c other-notes.txt",
	.groups = OPTIONS_EXPERIMENT | OPTIONS_INPUT | OPTIONS_RANK | OPTIONS_FORMAT,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_rank,
};
