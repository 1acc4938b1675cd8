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
struct census {
	struct owners owners;
	uint64_t most_ns; /* that it may take, or 0 for the usual limit */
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

/* Until census_leave(), @run reports its allocations. Its thread stands at a breakpoint. */
FALLIBLE census_enter(struct census *census, struct run *run);
/* Takes the traps out. That is not needed after an error in the run. */
FALLIBLE census_leave(struct census *census);
/* Gives up if its delays may have caused @error, as they do in a program with a watchdog. */
bool census_takes_blame(struct census *census, const struct error *error);
/* Gives the stack of a run that stands at the entry, with a settled layout, to its functions. */
void census_name_frames(struct census *census, const struct run *run);
void census_deinit(struct census *census);
