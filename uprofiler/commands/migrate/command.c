#include "commands/migrate/measure.h"

#include "experiment/input_profile.h"
#include "experiment/profile_match.h"

static struct error *check_options(const struct options *options)
{
	const struct migrate_spec *spec = &options->migrate;
	const struct rig_spec *rig = &options->rig;
	const char *example = "add one, as in --interfere write:420K";

	if (options->sweeps & (options->sweeps - 1))
		return error_usage("only one sweep can be made at a time",
				   "choose one of --sweep, --sweep-colors and --sweep-size");
	if (!spec->interfere && spec->interfere_pool)
		return error_usage("--interfere-pool has no stressors to move", example);
	if (!spec->interfere && spec->sweep == SWEEP_SIZE)
		return error_usage("--sweep-size has no stressors to vary",
				   "add --interfere write");
	if (spec->interfere && !spec->stress.bytes && spec->sweep != SWEEP_SIZE)
		return error_usage(
			"--interfere lacks a size",
			"give one, as in write:420K, or let --sweep-size find the worst");
	if (!rig->pool && (rig->rest || options->top || spec->sweep == SWEEP_COLORS ||
			   (!spec->interfere_pool && spec->sweep != SWEEP_SIZE)))
		return job_lacks_pool();
	return NULL;
}

static struct error *choose(struct migration *migration, const struct input *input,
			    const struct options *options)
{
	bool all = options->migrate.sweep == SWEEP_PAGES || options->migrate.sweep == SWEEP_COLORS;

	return choice_init(&migration->choice, &input->profile, input->name, options->rig.regions,
			   options->top ?:
				   all	? TOP_ALL :
					  TOP_SIGNIFICANT);
}

static struct error *start(struct migration *migration, struct input *input, struct job *job)
{
	if (!job->rig.pool)
		return job_start(job);
	if (!input->saved) {
		TRY(input_start(input, job));
		return choose(migration, input, job->options);
	}
	TRY(match_build(&job->rig.session.target, &input->profile, input->name));
	TRY(choose(migration, input, job->options));
	return input_start(input, job);
}

static struct error *run_migrate(const struct options *given)
{
	struct options options = *given;
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(job_deinit) struct job job = { 0 };
	CLEANUP(migrate_deinit) struct migration migration = { 0 };
	const char *path = options.output ?: "bbprof-migrate.json";

	TRY(check_options(&options));
	if (options.rig.pool || options.input)
		TRY(input_load(&input, &options, path));
	options.no_allocations = !options.rig.pool;
	/* Any other back end is only for measuring the profile. */
	if (input.saved || !options.rig.pool)
		options.rig.backend = "move";
	TRY(job_init(&job, &options, input.saved ? &input.profile : NULL));
	TRY(job_check_output(&job, path));
	TRY(migrate_init(&migration, &job.rig, &options.migrate));
	TRY(start(&migration, &input, &job));

	struct error *error = migrate_measure(&migration, &result);

	migrate_deinit(&migration);
	return job_conclude(&job, &result, path, error);
}

const struct command migrate_command = {
	.name = "migrate",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "measure the runtime with a profile's top pages in a pool",
	.example = "./app work --top 40 --pool colors:0-3/16 --interfere write:420K",
	.groups = OPTIONS_EXPERIMENT | OPTIONS_INPUT | OPTIONS_PLACE | OPTIONS_MIGRATE |
		  OPTIONS_FORMAT,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_migrate,
};
