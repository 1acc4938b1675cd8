/* Measures what each large object gains from huge pages, and chooses those that pay. */
#pragma once

#include "commands/migrate/launch_trials.h"
#include "commands/migrate/result.h"

/*
 * Fills in @gains for the objects of @survey, and @plan with the chosen ones. The plan has no
 * objects only if none fits into the survey's budget.
 */
FALLIBLE huge_objects_choose(struct launcher *launcher, const struct treatment *plain,
			     struct plan *survey, gain_list *gains, struct plan *plan);
/* Sets "chosen" for the fewest bytes of @gains that bring nearly all of the gain within
 * @budget_bytes. */
void huge_objects_select(gain_list *gains, uint64_t budget_bytes);
