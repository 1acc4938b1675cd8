/* What the commands that measure a function have in common: starting, saving and ending. */
#pragma once

#include "cli/save.h"
#include "experiment/options.h"
#include "experiment/profile_result.h"

/* All zeroes until job_init(). */
struct job {
	struct cli *cli;
	struct rig rig;
};

/* Checks the request, and runs nothing. @saved is the profile that gives --call its default. */
FALLIBLE job_init(struct job *job, struct experiment_options *options, const struct profile *saved);
void job_deinit(struct job *job);
/* Finds out before measuring whether a result can be saved at @path. */
FALLIBLE job_check_output(const struct job *job, const char *path);
/* Runs the program to the call. */
FALLIBLE job_start(struct job *job);

/*
 * Takes over from a measurement that ended with @error, which may be NULL. Saves what @result
 * holds, lets the program end, then prints and plots.
 */
FALLIBLE job_conclude(struct job *job, struct result *result, const char *path,
		      struct error *error);
