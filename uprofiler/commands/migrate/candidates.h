/* Lists the placements that a search tries, and chooses their pages from the profile that suits
 * each. */
#pragma once

#include "commands/migrate/measure.h"

struct candidate_plan {
	struct plan plan; /* it has no objects if it cannot be tried */
	struct pool *pool, *rest; /* or NULL */
	char *obstacle; /* why it cannot be tried, or NULL */
};

typedef VEC(struct candidate_plan) candidate_plan_list;

/*
 * Lists the experiment's pool or, if the spec is automatic, all that the machine offers. A plan for
 * huge pages is left empty. Shares of a cache go by @profile, or without one, by a cold profile
 * that is measured into @own.
 */
FALLIBLE candidate_plans_list(struct migration *migration, const struct profile *profile,
			      struct profile *own, candidate_plan_list *candidates);
void candidate_plans_deinit(candidate_plan_list *candidates);
