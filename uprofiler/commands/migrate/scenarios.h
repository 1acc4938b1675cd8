/* The scenarios of a what-if experiment, with the pools and the stressors' memory that they need.
 */
#pragma once

#include "commands/migrate/result.h"
#include "pool/pool.h"
#include "stats/series.h"
#include "stress/stress.h"

struct plan_spec {
	size_t pages; /* of the target, at most */
	size_t footprint_pages;
	struct pool *pool, *rest, *interfere_pool; /* each may be NULL */
	struct stress_spec stress; /* with its cores counted, or 0 cores for none */
	enum sweep sweep;
	bool exhaustive;
};

/* Memory for all stressors, each with the largest size. */
struct stressor_memory {
	struct pool *pool;
	struct buffer buffer;
};

struct scenario {
	size_t pages; /* the target's top pages, which go to the pool */
	struct pool *pool, *rest;
	uint64_t stress_bytes; /* for each stressor, or 0 */
	uint64_t moved_bytes; /* of those, in the quarters */
	struct stressor_memory stressor_memory;
	size_t baseline; /* the scenario that it differs from only by its placement, or else solo */

	series times;
	size_t unmoved_pages;
};

/* All zeroes until plan_init(). */
struct plan {
	struct plan_spec spec;
	VEC(struct scenario) scenarios; /* solo first, and the fullest placement last */
	VEC(uint64_t) sizes; /* of the stressors, rising */
	struct buffer ordinary; /* for the stressors */
	VEC(struct pool *) pools;
	VEC(struct buffer) buffers;
};

/* Also makes sure that the pools have room. */
FALLIBLE plan_init(struct plan *plan, const struct plan_spec *spec);
void plan_deinit(struct plan *plan);

struct stress_load plan_load(const struct plan *plan, const struct scenario *scenario);
