/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The access loops of both benchmark engines and of the stressors: lap after lap through a buffer.
 */
#ifndef KPROFILER_WALK_H
#define KPROFILER_WALK_H

#include "../kprofiler.h"
#include "portable.h"

/* After so many lines come so many idle instructions. A walk with no idles is not throttled. */
struct throttle {
	__u32 accesses, idles;
	__u32 done; /* since the last idles */
	unsigned long chain;
};

struct walk {
	struct kprofiler_access access;
	struct line *start;
	__u64 iteration_lines; /* for a copy, those of the first half */
	__u64 done; /* of this lap */
	__u64 column, next; /* of a strided lap, in lines */
	struct line *link; /* where a chase has come to, or its chain so far ends */
	__u64 linked, draws;
	struct throttle throttle; /* may be changed between two advances; not for flushed lines */
	bool weak_flush;
	bool broken; /* a link led out of the buffer, and the chase has stopped */
};

enum kprofiler_vectors walk_widest_vectors(void);
/* Returns 0, -EINVAL, or -EOPNOTSUPP if this processor lacks an instruction. */
int walk_check(const struct kprofiler_access *access);

static inline bool walk_copies(enum kprofiler_op op)
{
	return op == KPROFILER_OP_COPY || op == KPROFILER_OP_COPY_NT;
}

/* For an @access that has passed walk_check(). Touches no memory. */
void walk_init(struct walk *walk, void *start, const struct kprofiler_access *access);
/* Whether @walk was made for that, and can go on. */
bool walk_is_for(const struct walk *walk, const struct kprofiler_access *access);
/* Writes up to @lines more of the chain that a chase needs. Returns whether the walk is ready. */
bool walk_prepare(struct walk *walk, __u64 lines);
/* Changes the vector registers that a call may change. */
void walk_advance(struct walk *walk, __u64 lines);

#endif
