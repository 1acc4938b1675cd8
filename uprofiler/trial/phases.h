/*
 * Splits the time of a call among functions that it calls on its own thread. Time goes to the
 * innermost of them, and outside them all to the rest.
 */
#pragma once

#include "target/run.h"

struct phase {
	char *name;
	struct location location;
	entry_list entries; /* in the current run */
	bool called; /* ever */
};

/* A call of a phase that has yet to return. */
struct phase_call {
	struct phase *phase;
	remote_addr return_pc;
	int64_t height;
};

struct phases {
	VEC(struct phase) list;

	/* During a call. */
	struct run *run;
	struct run_guest guest;
	VEC(struct phase_call) open;
	double charged_ns;
	double *times_ns;
};

/* @names is a list with commas, or NULL. @phases starts as zeroes. */
void phases_init(struct phases *phases, const char *names);
void phases_deinit(struct phases *phases);

/* Finds them in a run that stands at the entry. */
FALLIBLE phases_locate(struct phases *phases, struct run *run);
/* Around one call of that run. It adds to @times_ns: one for each phase, and then the rest. */
FALLIBLE phases_begin(struct phases *phases, struct run *run, double *times_ns);
FALLIBLE phases_end(struct phases *phases);
