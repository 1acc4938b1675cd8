/*
 * Gives objects of a run transparent huge pages, or lists the objects that are large enough.
 *
 * Every allocator gets large blocks from mmap(), mremap() or brk(), so the promoter watches those
 * calls, knows an object by its call stack, and advises the kernel before the first touch. Two more
 * kinds of object are a large variable, and the heap that grows in small steps.
 */
#pragma once

#include "plan/plan_record.h"
#include "symbols/unwinder.h"
#include "target/traced_run.h"

struct promoted_range {
	struct range range;
	size_t object; /* an index into the promoter's objects */
};

/* The caller zeroes this, and sets the first group of members. */
struct huge_promoter {
	struct run *run;
	struct plan *survey; /* gets each object that is seen; or NULL to apply @plan */
	const struct plan *plan;
	bool detaches; /* end the run's next wait with CAUSE_DETACH once nothing is left to do */

	struct target *target;
	struct run_observer observer;
	struct unwinder unwinder;
	VEC(struct promoted_range) ranges; /* those that are still mapped */
	plan_object_list small_sites; /* in a survey: call sites of blocks below a huge page */
	bool has_variables; /* huge_promoter_add_variables() has been called */
	bool *seen; /* for each object of the plan */
	remote_addr heap_end; /* the heap below this has been dealt with */
	uint64_t promoted_bytes, refused_bytes; /* the most at a time; the largest over budget */
	double call_overhead_ns; /* how much the promoter has delayed the call */
};

/* Watches promoter->run, which is about to be started for @target. */
void huge_promoter_init(struct huge_promoter *promoter, struct target *target);
void huge_promoter_deinit(struct huge_promoter *promoter);
/* Deals with the variables of the program and its libraries. Call it after start_run(). */
FALLIBLE huge_promoter_add_variables(struct huge_promoter *promoter);
/* Returns whether the run need not be watched any longer. That is so after the call at the latest.
 */
bool huge_promoter_is_done(const struct huge_promoter *promoter);
