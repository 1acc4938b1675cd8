/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One sample of a benchmark, in either engine. All cores start at a barrier. The observed ones
 * lead in for a quarter of a slice, then time a slice, and the others go on until that is over.
 */
#ifndef KPROFILER_SLICE_H
#define KPROFILER_SLICE_H

#include "walk.h"

/* The cores only read this while they run, so it costs no traffic. */
struct slice {
	atomic_t absent, observers;
	atomic_t spoiled; /* it does not count, and every core leaves at once */
	__u64 ticks;
	__u64 timeout_ticks; /* with a core that is late, at the start and at the end */
} __aligned(128);

void slice_init(struct slice *slice, int cores, int observers, __u64 ticks, __u64 timeout_ticks);

static inline void slice_invalidate(struct slice *slice)
{
	atomic_set(&slice->spoiled, 1);
}

static inline bool slice_is_invalid(struct slice *slice)
{
	return atomic_read(&slice->spoiled);
}

/* Each core calls this first. Returns false if the slice is spoiled. */
bool slice_barrier(struct slice *slice);
/* Then it calls one of these two. @walk is ready, and made for @lane. */
struct kprofiler_tally slice_run(struct slice *slice, const struct kprofiler_lane *lane,
				 struct walk *walk);
void slice_idle(struct slice *slice);

#endif
