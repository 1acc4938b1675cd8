/*
 * Finds out who allocated what, with breakpoints in the allocator. It only ever runs off the clock:
 * on one run's way to the entry, and in one call that is not timed.
 */
#pragma once

#include "memmap/alloc_map.h"
#include "symbols/frames.h"
#include "target/run.h"

struct allocator_entry {
	remote_addr address;
	const struct allocator *allocator;
};

/* A call of the allocator that has yet to return. */
struct allocation {
	pid_t tid;
	struct return_site site;
	remote_addr lifted; /* the entry whose trap is out until then, or 0 */
	remote_addr out; /* where the result is stored, or 0 if it is returned */
	uint64_t bytes;
	uint32_t name;
};

/* All zeroes is none yet. */
struct alloc_tracker {
	struct alloc_map alloc_map;
	uint64_t max_ns; /* that it may take, or 0 for the usual limit */
	uint64_t allocations, spent_ns;
	const char *gave_up; /* why it has no names for allocations, or NULL */

	/* For the current run. */
	struct run *run;
	struct run_guest guest;
	struct unwinder unwinder;
	VEC(struct allocator_entry) entries;
	VEC(struct allocation) pending;
	void *chains; /* a tree of the call chains that have been named */
};

/* Until alloc_tracker_leave(), @run reports its allocations. Its thread stands at a breakpoint. */
FALLIBLE alloc_tracker_enter(struct alloc_tracker *tracker, struct run *run);
/* Takes the traps out. That is not needed after an error in the run. */
FALLIBLE alloc_tracker_leave(struct alloc_tracker *tracker);
/* Gives up if its delays may have caused @error, as they do in a program with a watchdog. */
bool alloc_tracker_owns_failure(struct alloc_tracker *tracker, const struct error *error);
/* Gives the stack of a run that stands at the entry, with a settled layout, to its functions. */
void alloc_tracker_name_frames(struct alloc_tracker *tracker, const struct run *run);
void alloc_tracker_deinit(struct alloc_tracker *tracker);
