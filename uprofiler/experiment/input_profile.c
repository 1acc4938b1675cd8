#include "experiment/input_profile.h"

#include "experiment/profile.h"
#include "experiment/profile_match.h"
#include "result/write.h"

struct error *input_load(struct input *input, struct experiment_options *options,
			 const char *output)
{
	input->name = options->input ?: DEFAULT_PROFILE;
	input->saved = options->input || !access(input->name, F_OK);
	TRY(save_check_spares(output, input->name));
	/* Only a profile that is about to be measured has pages to name. */
	options->spec.target.names_allocations = !input->saved;
	return input->saved ? profile_load(&input->profile, input->name) : NULL;
}

void input_deinit(struct input *input)
{
	result_deinit(&input->profile);
}

static struct error *measure_first(struct input *input, struct job *job)
{
	TRY(job_check_output(job, input->name));
	TRY(job_start(job));
	console_note(&job->cli->console, "there is no %s, so it is measured first", input->name);

	struct error *error = profile_measure(&job->rig, NULL, &input->profile);

	if (error)
		return job_conclude(job, &input->profile.head, input->name, error);
	TRY(result_save(&input->profile.head, input->name, true));
	save_plot(job->cli, &input->profile.head, input->name);
	return NULL;
}

struct error *input_start(struct input *input, struct job *job)
{
	const struct target *target = &job->rig.session.target;

	if (!input->saved)
		return measure_first(input, job);
	TRY(match_build(target, &input->profile, input->name));
	TRY(job_start(job));
	return match_build(target, &input->profile, input->name);
}
