/* Runs a program untimed, as a shell would, with only the user's privileges. */
#pragma once

#include <linux/filter.h>

#include "process/spawn.h"

struct sandbox;

enum child_output {
	CHILD_OUTPUT_PASSED,
	CHILD_OUTPUT_TO_ERRORS, /* stdout goes to stderr, so scripts read only bbprof's output */
	CHILD_OUTPUT_DROPPED, /* all three standard streams are /dev/null */
};

struct child_spec {
	const char *program;
	char *const *args; /* ends with NULL */
	const struct startup_env *startup;
	char *variable; /* NAME=VALUE to add to the environment, or NULL */
	enum child_output output;
	const cpu_set_t *cpus; /* its affinity, or NULL to inherit the caller's */
	/*
	 * These are for a program that is run repeatedly. Its tracer must pass the system calls
	 * that @filter stops to @sandbox.
	 */
	struct sandbox *sandbox;
	struct sock_fprog filter;
	bool traced; /* it stays traced until it exits, so LeakSanitizer must be turned off */
};

/* A zeroed struct means that there is no child. */
struct child {
	struct program program;
	struct spawn spawn;
	int signals; /* the number of stop requests that have been passed on to it */
};

/* Creates the child, which waits for spawn_release(). Call child_deinit() even after a failure. */
FALLIBLE child_init(struct child *child, const struct child_spec *spec);
/* Forwards a signal that has asked bbprof to stop since the last call. Returns whether one came. */
bool child_pass_signal(struct child *child);
/*
 * Frees @child. If it was never released, it exits. Otherwise it runs on, for the caller to reap.
 */
void child_deinit(struct child *child);

/* Returns the exit status as a shell gives it: 128 + the signal for a killed process. */
int child_exit_status(int wait_status);
/* Returns an error that makes bbprof exit silently with @exit_status, or NULL if that is 0. */
FALLIBLE child_pass_status(int exit_status);
