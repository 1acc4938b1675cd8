/*
 * Runs a program repeatedly for an experiment. Whole runs are timed, and holding side effects back
 * would change those times, so a program is killed just before its first side effect.
 */
#pragma once

#include "effects/seccomp_filter.h"
#include "process/untimed_child.h"

/* All zeroes if the user has allowed the effects. */
struct repeated_program {
	struct sandbox *sandbox;
	filter_program filter;
};

/* Sets @child up to run in a sandbox. @child then points into @repeated. */
void repeated_program_init(struct repeated_program *repeated, struct child_spec *child);
void repeated_program_deinit(struct repeated_program *repeated);

/* Runs the program once, unregulated. */
FALLIBLE repeated_program_time(const struct child_spec *spec, double *ns, int *exit_status);
/*
 * Runs the program once with a stop at every open(), to find named pipes and devices that it reads.
 * Does nothing without a sandbox.
 */
FALLIBLE repeated_program_check(const struct child_spec *spec);
