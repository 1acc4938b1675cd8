/* Measures the runtime with a profile's top pages in a pool, alone and beside stressors. */
#pragma once

#include "commands/migrate/scenarios.h"
#include "experiment/experiment.h"
#include "experiment/top_pages.h"

struct migrate_spec {
	bool interfere;
	struct stress_spec stress;
	const char *interfere_pool; /* or NULL */
	enum sweep sweep;
};

/* All zeroes until migrate_init(). */
struct migration {
	struct migrate_spec spec;
	struct experiment *experiment;
	struct pool *interfere_pool;
	struct stress stress;
	struct top_pages top_pages; /* the caller initializes this if there is a --pool */
	struct plan plan;
};

/*
 * Validates @spec and creates the stressors, without running the program. The target's pages will
 * go to the pools of @experiment.
 */
FALLIBLE migrate_init(struct migration *migration, struct experiment *experiment,
		      const struct migrate_spec *spec);
void migrate_deinit(struct migration *migration);
/*
 * Measures every scenario. The experiment's session must have been started. After an error, @result
 * holds what was measured, if anything.
 */
FALLIBLE migrate_measure(struct migration *migration, struct migrate_result *result);
