/* What the commands that measure a function have in common: starting, saving and ending. */
#pragma once

#include "cli/save.h"
#include "experiment/options.h"
#include "experiment/profile_result.h"

/* All zeroes until experiment_command_init(). */
struct experiment_command {
	struct cli *cli;
	struct experiment experiment;
};

/* Checks the request, and runs nothing. @saved is the profile that gives --call its default. */
FALLIBLE experiment_command_init(struct experiment_command *command,
				 struct experiment_options *options, const struct profile *saved);
void experiment_command_deinit(struct experiment_command *command);
/* Finds out before measuring whether a result can be saved at @path. */
FALLIBLE experiment_command_check_output(const struct experiment_command *command,
					 const char *path);
/* Runs the program to the call. */
FALLIBLE experiment_command_start(struct experiment_command *command);

/*
 * Takes over from a measurement that ended with @error, which may be NULL. Saves what @result
 * holds, lets the program end, then prints and plots.
 */
FALLIBLE experiment_command_conclude(struct experiment_command *command, struct result *result,
				     const char *path, struct error *error);
