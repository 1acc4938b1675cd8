#include "experiment/profile.h"

#include "commands/profile/list_calls.h"
#include "experiment/event_deltas.h"
#include "experiment/experiment_command.h"
#include "experiment/profile_match.h"
#include "util/file.h"

static struct error *check_pools(const struct rig_spec *spec)
{
	bool moves = strcmp(spec->backend, "move") == 0;

	if (moves && !spec->pool)
		return error_new(STATUS_USAGE, "give --pool, as in --pool node:1",
				 "the move back end has no pool to move the pages into");
	if (!moves && (spec->pool || spec->rest))
		return error_new(STATUS_USAGE, "add --backend move, or leave the pools out",
				 "only the move back end profiles with pools");
	return NULL;
}

static struct error *run_profile(const struct options *options)
{
	CLEANUP(result_deinit) struct result earlier = { 0 }, result = { 0 };
	CLEANUP(job_deinit) struct job job = { 0 };
	const char *path = options->output ?: DEFAULT_PROFILE;
	AUTO_CLOSE int lock = -1;

	if (options->list_calls)
		return list_calls(options);
	if (options->append)
		TRY(file_lock_name(path, &lock));

	bool append = options->append && !access(path, F_OK);

	if (options->append && (options->rig.target.events || options->rig.target.phases))
		return error_new(STATUS_USAGE, "leave --append out, and take more samples with -n",
				 "samples of events and phases cannot be appended");
	TRY(check_pools(&options->rig));
	if (append)
		TRY(result_load(&earlier, path));
	TRY(job_init(&job, options, append ? &earlier : NULL));
	TRY(effects_check(&job.rig));
	TRY(job_check_output(&job, path));
	if (append)
		TRY(match_method(&job.rig, &earlier, path));
	else if (options->append)
		console_note(&job.console, "%s does not exist yet, so this starts it", path);
	TRY(job_start(&job));
	if (append)
		TRY(match_method(&job.rig, &earlier, path));

	struct error *error = profile_measure(&job.rig, append ? &earlier : NULL, &result);

	return job_conclude(&job, &result, path, error);
}

const struct command profile_command = {
	.name = "profile",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "measure how much each memory page matters to a function's runtime",
	.example = "bzip2 BZ2_compressBlock -- -1 -c notes.txt",
	.groups = OPTIONS_EXPERIMENT | OPTIONS_PROFILE | OPTIONS_FORMAT | OPTIONS_ROWS |
		  OPTIONS_ORDER,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_profile,
};
