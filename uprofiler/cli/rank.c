#include "experiment/rank.h"

#include "cli/job.h"
#include "experiment/match.h"
#include "experiment/profile.h"
#include "util/file.h"

static struct error *measure_profile_first(struct job *job, struct result *profile)
{
	console_note(&job->console, "there is no %s, so it is measured first", DEFAULT_PROFILE);

	struct error *error = profile_measure(&job->rig, NULL, profile);

	if (error)
		return job_conclude(job, profile, DEFAULT_PROFILE, error);
	TRY(result_save(profile, DEFAULT_PROFILE, true));
	job_plot(job, profile, DEFAULT_PROFILE);
	return NULL;
}

static struct error *run_rank(const struct options *options)
{
	CLEANUP(result_deinit) struct result profile = { 0 }, result = { 0 };
	CLEANUP(job_deinit) struct job job = { 0 };
	const char *input = options->input ?: DEFAULT_PROFILE;
	const char *path = options->output ?: "bbprof-rank.json";
	bool saved = options->input || !access(input, F_OK);

	if (strcmp(input, path) == 0 || file_is_same(input, path))
		return error_new(STATUS_USAGE, "name another file with -o",
				 "the result would replace the profile %s", input);
	if (saved)
		TRY(result_load(&profile, input));
	TRY(job_init(&job, options, saved ? &profile : NULL));
	TRY(job_check_output(&job, path));
	TRY(saved ? match_build(&job.rig, &profile, input) : job_check_output(&job, input));
	TRY(job_start(&job));
	TRY(saved ? match_build(&job.rig, &profile, input) : measure_profile_first(&job, &profile));

	struct error *error = rank_measure(&job.rig, &profile, options->reverse, &result);

	return job_conclude(&job, &result, path, error);
}

const struct command rank_command = {
	.name = "rank",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "measure the runtime as a profile's top pages stay cached",
	.example = "bzip2 BZ2_compressBlock -- -1 -c other-notes.txt",
	.groups = OPTIONS_EXPERIMENT | OPTIONS_RANK | OPTIONS_FORMAT,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_rank,
};
