/* Lists the scenarios of migrate, and sets up the pools and stressor memory that they need. */
#pragma once

#include "commands/migrate/result.h"
#include "pool/pool.h"
#include "stats/series.h"
#include "stress/stress.h"

struct scenario_spec {
	size_t pages; /* largest number of the target's pages to move */
	size_t footprint_pages;
	struct pool *pool, *rest, *interfere_pool; /* each may be NULL */
	struct stress_spec stress; /* .cores is the actual number of stressors, and may be 0 */
	enum sweep sweep;
	bool exhaustive;
	bool has_neighbor;
};

/* One buffer for all stressors, with room for the largest size for each. */
struct stressor_memory {
	struct pool *pool;
	struct buffer buffer;
};

struct scenario {
	size_t pages; /* number of the target's top pages that go to the pool */
	struct pool *pool, *rest;
	bool interfered;
	uint64_t stress_bytes; /* buffer size of each stressor, or 0 for no stressors */
	uint64_t moved_bytes; /* how much of stress_bytes lies in stressor_memory */
	struct stressor_memory stressor_memory;
	/*
	 * The index of the scenario to compare with: the one with the same stressors and no
	 * placement, or for that one the solo scenario.
	 */
	size_t baseline;

	series times;
	size_t unmoved_pages;
};

/* All zeroes until scenario_set_init(). */
struct scenario_set {
	struct scenario_spec spec;
	VEC(struct scenario) scenarios; /* solo first, and the largest placement last */
	VEC(uint64_t) sizes; /* buffer sizes of the stressors, ascending; 0 for a neighbor alone */
	struct buffer default_buffer; /* the stressors' memory in the default pool */
	VEC(struct pool *) pools;
	VEC(struct buffer) buffers;
};

/* Builds the scenarios, maps the stressors' memory, and fails if a pool is too small. */
FALLIBLE scenario_set_init(struct scenario_set *set, const struct scenario_spec *spec);
void scenario_set_deinit(struct scenario_set *set);

/* Returns what the stressors access in @scenario. */
struct stress_load scenario_set_load(const struct scenario_set *set,
				     const struct scenario *scenario);
/* Returns the record of @scenario, which has times, without a comparison to its baseline. */
struct scenario_record scenario_to_record(const struct scenario_set *set,
					  const struct scenario *scenario);
