/*
 * Times the call in new launches of the program, with a plan or plain. Unlike a trial from a
 * snapshot, a launch keeps the program's own layout, huge pages and page faults, and applies the
 * plan just as run does. So its gain is the one that the user gets. In a process that is already
 * running, a period with the plan or without it takes the place of a launch.
 */
#pragma once

#include "commands/migrate/interference.h"
#include "experiment/experiment.h"
#include "plan/live_promoter.h"
#include "stats/series.h"

/* One way to launch the program. A zeroed one is the plain program. */
struct treatment {
	const struct plan *plan;
	struct pool *pool, *rest; /* for a plan that moves pages */
	struct stress_load load;
};

struct launcher {
	/* Set by the caller. */
	struct experiment *experiment;
	struct interference *interference; /* or NULL */
	const struct method *method; /* of the result that names the plans' mappings */

	struct random random;
	uint64_t calls; /* timed in a row in each launch */
	uint64_t launches;
	double launch_ns; /* how long the last launch took as a whole */
	struct live_promoter live_promoter; /* for a running process */
};

/* The mean time per call in each launch of a series of pairs. */
struct paired_times {
	series first, second;
};

/*
 * Launches the program once, to choose how many calls are timed, and sets *@ns to their mean time.
 * If @survey is not NULL, it gets the objects that are large enough for its huge pages.
 */
FALLIBLE launcher_start(struct launcher *launcher, const struct treatment *plain,
			struct plan *survey, double *ns);
/* Returns how many pairs to run in about @budget_ns, from @min to @max unless -n says otherwise. */
size_t launcher_plan_pairs(const struct launcher *launcher, double budget_ns, size_t min,
			   size_t max);
/* Launches both in a random order, and adds their times. Fails with CAUSE_TIME_LIMIT at the limit.
 */
FALLIBLE launcher_run_pair(struct launcher *launcher, const struct treatment *first,
			   const struct treatment *second, struct paired_times *times);

/* Returns the first time over the second, as a robust mean of the pairs' ratios. */
struct estimate paired_times_ratio(const struct paired_times *times);
void paired_times_deinit(struct paired_times *times);
