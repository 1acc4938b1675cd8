/* Measures the runtime with a profile's top pages in a pool, alone and beside stressors. */
#pragma once

#include "commands/migrate/interference.h"
#include "commands/migrate/scenarios.h"
#include "experiment/experiment.h"
#include "experiment/top_pages.h"

struct migrate_spec {
	struct interference_spec interference;
	const char *interfere_pool; /* or NULL */
	enum sweep sweep;
	bool is_automatic; /* --pool auto */
	uint64_t budget_bytes; /* for huge pages, or 0 for the default */
};

/* All zeroes until migrate_init(). */
struct migration {
	struct migrate_spec spec;
	struct experiment *experiment;
	struct pool *interfere_pool;
	struct interference interference;
	struct top_pages top_pages; /* the caller initializes this if there is a --pool */
	struct scenario_set set;
};

/*
 * Validates @spec and creates the stressors, without running the program. The target's pages will
 * go to the pools of @experiment.
 */
FALLIBLE migrate_init(struct migration *migration, struct experiment *experiment,
		      const struct migrate_spec *spec);
void migrate_deinit(struct migration *migration);
/* Returns whether the interference is measured alone, and so by object too. */
bool migrate_finds_objects(const struct migrate_spec *spec,
			   const struct experiment_spec *experiment);
/*
 * Measures every scenario. The experiment's session must have been started. After an error, @result
 * holds what was measured, if anything.
 */
FALLIBLE migrate_measure(struct migration *migration, struct migrate_result *result);

/* The rest is shared with the search for a plan. */

/* Fills in migration->set, with placements in @pool unless that is NULL. */
FALLIBLE migrate_list_scenarios(struct migration *migration, struct pool *pool);
/* Fills in the target, the method and the interference of @result, which has its scenarios. */
void migrate_describe_method(const struct migration *migration, const struct sampler *sampler,
			     struct migrate_result *result);
