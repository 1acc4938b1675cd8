/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The access loops of both benchmark engines and of the stressors. A walk iterates over the cache
 * lines of a buffer again and again, and can be advanced by any number of lines at a time.
 */
#ifndef KPROFILER_WALK_H
#define KPROFILER_WALK_H

#include "../kprofiler.h"
#include "portable.h"

/* Inserts @idles idle instructions after every @accesses lines. @idles == 0 turns it off. */
struct throttle {
	__u32 accesses, idles;
	__u32 done; /* lines accessed since the last idle instructions */
	unsigned long chain; /* dependency chain of bbprof_idle() */
};

struct walk {
	struct kprofiler_access access;
	struct line *start;
	__u64 iteration_lines; /* lines per iteration; for a copy, those of the first half */
	__u64 done; /* lines accessed in the current iteration */
	__u64 column; /* strided order: first line of the current pass over the buffer */
	__u64 next; /* strided order: next line to access */
	struct line *link; /* position of a chase, or end of its chain while that is built */
	__u64 linked; /* lines that are in the pointer chain so far */
	__u64 draws; /* random candidates drawn for the chain so far */
	struct throttle throttle; /* may change between advances; ignored if lines are flushed */
	bool weak_flush; /* use the weakly ordered flush instruction */
	bool broken; /* a pointer led out of the buffer, so the chase has stopped */
};

enum kprofiler_vectors walk_widest_vectors(void);
/* Validates @access. Returns 0, -EINVAL, or -EOPNOTSUPP if this CPU lacks an instruction. */
int walk_check(const struct kprofiler_access *access);

static inline bool walk_copies(enum kprofiler_op op)
{
	return op == KPROFILER_OP_COPY || op == KPROFILER_OP_COPY_NT;
}

/* Starts a walk at @start without touching the buffer. @access must have passed walk_check(). */
void walk_init(struct walk *walk, void *start, const struct kprofiler_access *access);
/* Returns whether @walk was initialized for @access and can continue. */
bool walk_is_for(const struct walk *walk, const struct kprofiler_access *access);
/* Writes up to @lines more links of the chain for a chase. Returns whether the walk is ready. */
bool walk_prepare(struct walk *walk, __u64 lines);
/* Accesses the next @lines lines. Clobbers the caller-saved vector registers. */
void walk_advance(struct walk *walk, __u64 lines);

#endif
