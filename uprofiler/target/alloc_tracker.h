/*
 * Finds out which code allocated which memory, with breakpoints in the allocator. It never runs
 * while a call is timed: only on one run's way to the entry, and in one untimed call.
 */
#pragma once

#include "memmap/alloc_map.h"
#include "symbols/unwinder.h"
#include "target/traced_run.h"

struct allocator_entry {
	remote_addr address;
	const struct allocator *allocator;
};

/* A call of the allocator that has yet to return. */
struct allocation {
	pid_t tid;
	struct return_site site;
	remote_addr disarmed_entry; /* the allocator's entry if it is disarmed until then, or 0 */
	remote_addr out; /* where the result is stored, or 0 if it is returned */
	uint64_t bytes;
	uint32_t name; /* the call site's name in the alloc_map */
};

/* A zeroed struct is ready for use. */
struct alloc_tracker {
	struct alloc_map alloc_map;
	uint64_t max_ns; /* limit on the time spent tracking, or 0 for the default */
	uint64_t allocations, large_allocations, spent_ns;
	const char *gave_up; /* why tracking was abandoned, or NULL */

	/* For the current run. */
	struct run *run;
	struct breakpoint_client client;
	struct unwinder unwinder;
	VEC(struct allocator_entry) entries;
	VEC(struct allocation) pending;
	void *chains; /* tsearch() tree of the call chains that have been named */
};

/* Starts to track the allocations of @run, whose thread is stopped at a breakpoint. */
FALLIBLE alloc_tracker_enter(struct alloc_tracker *tracker, struct run *run);
/* Stops tracking, and removes the breakpoints. That is not needed after an error in the run. */
FALLIBLE alloc_tracker_leave(struct alloc_tracker *tracker);
/*
 * Returns whether the tracker's delays may have caused @error, as they do in a program with a
 * watchdog. If so, it abandons tracking.
 */
bool alloc_tracker_caused_failure(struct alloc_tracker *tracker, const struct error *error);
/*
 * Names the parts of the stack after the functions whose frames they hold. @run is stopped at the
 * entry, after run_settle_layout().
 */
void alloc_tracker_name_frames(struct alloc_tracker *tracker, const struct run *run);
/* Forgets what has been tracked, so that another run can be. */
void alloc_tracker_reset(struct alloc_tracker *tracker);
void alloc_tracker_deinit(struct alloc_tracker *tracker);
