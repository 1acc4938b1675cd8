/* The steps shared by the commands that measure a function: starting, saving and finishing. */
#pragma once

#include "cli/save.h"
#include "experiment/options.h"
#include "experiment/profile_result.h"

/* All zeroes until experiment_command_init(). */
struct experiment_command {
	struct cli *cli;
	struct experiment experiment;
};

/*
 * Validates @options, without running the program. @saved may be NULL, or a profile that supplies
 * the default for --call.
 */
FALLIBLE experiment_command_init(struct experiment_command *command,
				 struct experiment_options *options, const struct profile *saved);
void experiment_command_deinit(struct experiment_command *command);
/* Fails if a result cannot be saved at @path. Call it before measuring. */
FALLIBLE experiment_command_check_output(const struct experiment_command *command,
					 const char *path);
/* Runs the program up to the measured call. */
FALLIBLE experiment_command_start(struct experiment_command *command);

/*
 * Finishes a measurement that ended with @error, which may be NULL. Saves what @result holds, lets
 * the program run to its end, and then prints and plots the result. @method is the result's.
 */
FALLIBLE experiment_command_conclude(struct experiment_command *command, struct result *result,
				     struct method *method, const char *path, struct error *error);
