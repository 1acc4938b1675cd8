/* The input profile of rank and migrate, which is read from a file or else measured first. */
#pragma once

#include "experiment/experiment_command.h"

/* Initialize with EMPTY_INPUT. */
struct input {
	const char *name;
	bool saved; /* it is read from a file, and not measured */
	struct profile profile; /* valid once it has been loaded or measured */
};

#define EMPTY_INPUT                      \
	{                                \
		.profile = EMPTY_PROFILE \
	}

/*
 * Loads the profile that --input names, or the default profile if it exists. Fails if @output, the
 * path of the command's own result, is the same file.
 */
FALLIBLE input_load(struct input *input, struct experiment_options *options, const char *output);
void input_deinit(struct input *input);
/*
 * Runs the program up to the call. Then checks that the loaded profile fits the program, or
 * measures and saves a new profile.
 */
FALLIBLE input_start(struct input *input, struct experiment_command *command);
