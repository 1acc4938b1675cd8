/*
 * Whether pages of one color really compete for the same part of the cache. A buffer that is too
 * large for one color, and small enough for the cache, is timed in one color and in all.
 */
#pragma once

#include "pool/pool.h"

enum color_conflict {
	CONFLICT_UNKNOWN,
	CONFLICT_NONE,
	CONFLICT_PARTIAL, /* in an inner cache, or for some of the pages */
	CONFLICT_FULL,
};

extern const char *const color_conflict_names[];

struct color_conflict_check {
	enum color_conflict conflict;
	const char *doubt; /* why it is unknown */
	uint64_t bytes;
	/* For each load, or NAN: in the pool, in ordinary memory, and after a flush. */
	double confined_ns, spread_ns, memory_ns;
};

/* The calling thread must stay on one core. */
FALLIBLE color_conflict_measure(struct pool *pool, struct color_conflict_check *check);
/* Sets the verdict from the times. */
void color_conflict_classify(struct color_conflict_check *check);
/* The verdict as a sentence without its full stop, for the caller to free. */
char *color_conflict_describe(const struct color_conflict_check *check, const struct pool *pool);
