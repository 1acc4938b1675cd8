/* A program that runs untimed, as it would from a shell, with only the user's privileges. */
#pragma once

#include <linux/filter.h>

#include "process/spawn.h"

struct sandbox;

enum child_output {
	CHILD_OUTPUT_PASSED,
	CHILD_OUTPUT_TO_ERRORS, /* to keep it out of what scripts read */
	CHILD_OUTPUT_DROPPED, /* and its input is empty */
};

struct child_spec {
	const char *program;
	char *const *args; /* ends with NULL */
	const struct startup_env *startup;
	char *variable; /* NAME=VALUE, or NULL */
	enum child_output output;
	const cpu_set_t *cpus; /* or NULL for the caller's */
	/* For a program that is repeated. Its tracer must judge what the filter stops. */
	struct sandbox *sandbox;
	struct sock_fprog filter;
	bool traced; /* to its end, which LeakSanitizer cannot bear */
};

/* All zeroes is no child. */
struct child {
	struct program program;
	struct spawn spawn;
	int signals; /* that have been passed on */
};

/* Leaves it waiting for spawn_release(). Needs child_deinit() even after a failure. */
FALLIBLE child_init(struct child *child, const struct child_spec *spec);
/* Hands it a signal that has asked bbprof to stop since the last call. Returns whether one has. */
bool child_pass_signal(struct child *child);
/* One that was never released ends. Any other goes on, and is the caller's to reap. */
void child_deinit(struct child *child);

/* As a shell gives it. */
int child_exit_status(int wait_status);
/* Makes bbprof exit with a program's @exit_status, and say nothing. NULL for 0. */
FALLIBLE child_pass_status(int exit_status);
