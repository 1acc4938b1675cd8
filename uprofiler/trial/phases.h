/*
 * Splits the time of a call among phases, which are functions that it calls on its own thread. Time
 * is charged to the innermost active phase, or to "the rest" if none is active.
 */
#pragma once

#include "target/traced_run.h"

struct phase {
	char *name;
	struct location location;
	entry_list entries; /* the function's addresses in the current run */
	bool called; /* the function has been called in some trial */
};

/* A call of a phase that has yet to return. */
struct phase_call {
	struct phase *phase;
	remote_addr return_pc;
	int64_t return_sp; /* as run_relative_sp() gives it */
};

struct phases {
	VEC(struct phase) list;

	/* During a call. */
	struct run *run;
	struct breakpoint_client client;
	VEC(struct phase_call) open; /* the active phases, innermost last */
	double charged_ns; /* the part of the call's time that has been charged so far */
	double *times_ns;
};

/* Sets up a zeroed @phases from @names, a comma-separated list or NULL. */
void phases_init(struct phases *phases, const char *names);
void phases_deinit(struct phases *phases);

/* Finds the phases' functions in a run that is stopped at the entry. */
FALLIBLE phases_locate(struct phases *phases, struct run *run);
/*
 * Starts to time the phases of one call, until phases_end(). The times are added to @times_ns,
 * which has one entry for each phase and a last one for the rest.
 */
FALLIBLE phases_begin(struct phases *phases, struct run *run, double *times_ns);
FALLIBLE phases_end(struct phases *phases);
