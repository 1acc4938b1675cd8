/*
 * An experiment runs its program many times, and times it whole. Holding effects back would change
 * those times, so a program that has any is stopped before the first.
 */
#pragma once

#include "effects/seccomp_filter.h"
#include "process/child.h"

/* All zeroes if the user has allowed the effects. */
struct repetition {
	struct sandbox *sandbox;
	filter_program filter;
};

/* Puts @child, which points into @repetition from then on, into a sandbox. */
void repetition_init(struct repetition *repetition, struct child_spec *child);
void repetition_deinit(struct repetition *repetition);

/* Runs the program once, unregulated. */
FALLIBLE repetition_time(const struct child_spec *spec, double *ns, int *exit_status);
/* The same with a stop at every open(), which finds the named pipes and devices that it reads. */
FALLIBLE repetition_check(const struct child_spec *spec);
