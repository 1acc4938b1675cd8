/* The profile that an experiment builds on: read from a file, or measured first. */
#pragma once

#include "experiment/experiment_command.h"

/* It starts as EMPTY_INPUT. */
struct input {
	const char *name;
	bool saved;
	struct profile profile; /* if it is saved, or once it has been measured */
};

#define EMPTY_INPUT                      \
	{                                \
		.profile = EMPTY_PROFILE \
	}

/* @output is where the experiment's own result will go. */
FALLIBLE input_load(struct input *input, struct experiment_options *options, const char *output);
void input_deinit(struct input *input);
/* Runs the job's program to the call, and then checks the profile against it or measures one. */
FALLIBLE input_start(struct input *input, struct experiment_command *command);
