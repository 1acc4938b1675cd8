/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Runs a slice, which is one timed sample of a benchmark, for both the user and the kernel engine.
 * All cores start from a barrier. The observed cores warm up for a quarter of a slice and then time
 * one slice. The other cores keep running until the observed ones have finished.
 */
#ifndef KPROFILER_SLICE_H
#define KPROFILER_SLICE_H

#include "walk.h"

/* Shared by all cores. They only read it while they run, so it causes no coherence traffic. */
struct slice {
	atomic_t nr_pending; /* cores that have not reached the barrier */
	atomic_t nr_observed; /* observed cores that have not finished timing */
	atomic_t invalid; /* set to discard the slice, which makes every core stop at once */
	__u64 ticks; /* length of the timed part */
	__u64 timeout_ticks; /* longest wait for a late core, at the start and at the end */
} __aligned(128);

void slice_init(struct slice *slice, int cores, int nr_observed, __u64 ticks, __u64 timeout_ticks);

static inline void slice_invalidate(struct slice *slice)
{
	atomic_set(&slice->invalid, 1);
}

static inline bool slice_is_invalid(struct slice *slice)
{
	return atomic_read(&slice->invalid);
}

/* Waits for all cores. Each core calls this first. Returns false if the slice is invalid. */
bool slice_barrier(struct slice *slice);
/* Runs the access loop of @lane for this slice. @walk must be prepared for lane->access. */
struct kprofiler_tally slice_run(struct slice *slice, const struct kprofiler_lane *lane,
				 struct walk *walk);
/* Spins until the slice is over. A core without a lane calls this in place of slice_run(). */
void slice_idle(struct slice *slice);

#endif
