/*
 * Tests whether pages of one color really compete for the same part of the cache. A buffer that is
 * too large for one color, but small enough for the cache, is timed in one color and in all colors.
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
	const char *unknown_reason; /* the reason for CONFLICT_UNKNOWN */
	uint64_t bytes;
	/* Time per load, or NAN: in one color, in ordinary memory, and after a flush. */
	double confined_ns, spread_ns, memory_ns;
};

/* Runs the test on @pool. The calling thread must be pinned to one core. */
FALLIBLE color_conflict_measure(struct pool *pool, struct color_conflict_check *check);
/* Sets check->conflict from the three times. */
void color_conflict_classify(struct color_conflict_check *check);
/* Returns the outcome as a sentence without a full stop, for the caller to free. */
char *color_conflict_describe(const struct color_conflict_check *check, const struct pool *pool);
