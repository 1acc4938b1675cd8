#include "experiment/input_profile.h"

#include "experiment/profile_match.h"
#include "experiment/profile_measure.h"
#include "result/write.h"

struct error *input_load(struct input *input, struct experiment_options *options,
			 const char *output)
{
	input->name = options->input ?: DEFAULT_PROFILE;
	input->saved = options->input || !access(input->name, F_OK);
	TRY(save_check_not_input(output, input->name));
	/* Allocations are tracked only to name the pages of a new profile. */
	options->spec.target.names_allocations = !input->saved;
	return input->saved ? profile_load(&input->profile, input->name) : NULL;
}

void input_deinit(struct input *input)
{
	result_deinit(&input->profile);
}

static struct error *measure_first(struct input *input, struct experiment_command *command)
{
	TRY(experiment_command_check_output(command, input->name));
	TRY(experiment_command_start(command));
	console_note(&command->cli->console, "there is no %s, so it is measured first",
		     input->name);

	struct error *error = profile_measure(&command->experiment, NULL, &input->profile);

	if (error)
		return experiment_command_conclude(command, &input->profile.head,
						   &input->profile.method, input->name, error);
	input->profile.method.longest_pause_ns =
		command->experiment.session.live_trials.live.longest_pause_ns;
	TRY(result_save(&input->profile.head, input->name, true));
	save_plot(command->cli, &input->profile.head, input->name);
	return NULL;
}

struct error *input_start(struct input *input, struct experiment_command *command)
{
	const struct target *target = &command->experiment.session.target;

	if (!input->saved)
		return measure_first(input, command);
	TRY(match_build(target, &input->profile, input->name));
	TRY(experiment_command_start(command));
	return match_build(target, &input->profile, input->name);
}
