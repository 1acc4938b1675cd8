/* What the commands that measure a function have in common: starting, saving and ending. */
#pragma once

#include "cli/console.h"

#define DEFAULT_PROFILE "bbprof-profile.json"

/* All zeroes until job_init(). */
struct job {
	const struct options *options;
	struct console console;
	struct rig rig;
};

/* Checks the request, and runs nothing. @saved is the profile that gives --call its default. */
FALLIBLE job_init(struct job *job, const struct options *options, const struct result *saved);
void job_deinit(struct job *job);
/* Finds out before measuring whether a result can be saved at @path. */
FALLIBLE job_check_output(const struct job *job, const char *path);
/* The same without a job. @input is a file that must stay, or NULL. */
FALLIBLE job_check_path(const char *path, const char *input);
/* Runs the program to the call. */
FALLIBLE job_start(struct job *job);

/*
 * Takes over from a measurement that ended with @error, which may be NULL. Saves what @result
 * holds, lets the program end, then prints and plots.
 */
FALLIBLE job_conclude(struct job *job, struct result *result, const char *path,
		      struct error *error);
/* Lets a program end. */
struct ending {
	struct error *(*finish)(void *context, warning_list *warnings);
	void *context;
};

/*
 * The program's end can add warnings, and can hang or crash, so the result is saved before it too.
 * It is left out after a @failure, and may set that. Returns why the result is not saved.
 */
FALLIBLE job_save_around(struct console *console, struct result *result, const char *path,
			 const struct ending *ending, struct error **failure);
/* Prints @result, and plots it unless it is @unsaved. Returns that error, or else @error. */
FALLIBLE job_present(struct console *console, const struct result *result, const char *path,
		     struct error *unsaved, struct error *error);
/* A plot that fails costs a warning, and not the result. */
void job_plot(struct console *console, const struct result *result, const char *path);

/* The file that goes beside the result at @path. */
char *job_path_beside(const char *path, const char *extension);
/* For a command that moves pages, and was given no --pool. */
NEVER_NULL FALLIBLE job_lacks_pool(void);
/* Where the output of a program goes that bbprof lets through. */
enum child_output job_program_output(const struct options *options);
