/* Finds the best plan for a program, and confirms a plan on fresh launches. */
#pragma once

#include "commands/migrate/measure.h"

/*
 * Tries huge pages by object or, if the spec is automatic, every pool that this machine offers.
 * @profile is the user's own, or NULL. After an error, @result holds what was measured, if
 * anything.
 */
FALLIBLE plan_search_run(struct migration *migration, const struct profile *profile,
			 struct migrate_result *result);
/* Confirms the placement of @scenario, which has helped in the trials, and makes it result->plan.
 */
FALLIBLE plan_search_confirm(struct migration *migration, const struct scenario *scenario,
			     struct migrate_result *result);
