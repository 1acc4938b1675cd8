/*
 * Finds what it costs a call when each object, or each part of one, starts cold. It knows no
 * process, so tests run it on a simulated machine.
 *
 * Trials come in pairs, and only the ratio within a pair counts. That cancels drift and changes of
 * the machine's speed, and makes outliers equally likely in both directions.
 *
 * 1. Screening: one trial of a pair evicts a random half of the parts, and the other the rest. A
 *    regression separates their costs, and a part is split while the data can resolve its pieces.
 * 2. Confirmation: the costliest objects are each evicted alone, and so are all pages together,
 *    paired with a warm call. Misses on different objects can overlap, and this measures what one
 *    object costs while the others are warm.
 */
#pragma once

#include "search/trial_rounds.h"

/* The caller sorts the pages so that those of one family, and of one object, are neighbors. */
struct cold_page {
	uint32_t id; /* passed to the trial */
	uint32_t object;
	uint32_t family; /* objects that may be measured together if there are too many */
};

/* A range of pages, and the time that it adds when it starts cold. */
struct cold_cost {
	size_t first, count;
	struct estimate ns;
	bool significant; /* after Bonferroni correction */
};

typedef VEC(struct cold_cost) cold_cost_list;

struct cold_search {
	/* Set by the caller. */
	struct error *(*trial)(void *context, const uint32_t *ids, size_t count,
			       struct outcome *outcome);
	void *context;
	VEC(struct cold_page) pages;
	struct random random;
	struct progress progress; /* optional */
	bool splits_objects; /* go on to single pages where the data allow it */
	bool exhaustive; /* split whether or not the data allow it */
	/* The search plans as many trials as fit in budget_ns, within these limits. */
	double budget_ns;
	uint64_t min_trials, max_trials;
	int pilot_pairs; /* the pairs that tell how long a trial takes, or 0 for a few */
	uint64_t deadline_ns; /* overrides min_trials; or 0 */

	/* The results. They are empty if there was no time for them. */
	cold_cost_list parts; /* in the order of the pages */
	cold_cost_list objects; /* the same; one entry may stand for several objects of a family */
	struct estimate warm_ns; /* the median time with no page evicted */
	struct estimate whole_ns; /* the time that is added when all pages start cold */
	struct estimate sum_ns; /* the sum of the objects' costs */
	uint64_t trials;
	bool out_of_time;
};

/* Runs the search. After an error, the results hold what was measured. */
FALLIBLE cold_search_run(struct cold_search *search);
void cold_search_deinit(struct cold_search *search);
