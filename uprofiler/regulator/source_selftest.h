/* Shows that the source counts, on each type of core, before anything relies on it. */
#pragma once

#include "regulator/regulation_plan.h"

/* Also finds the rate that a share in a budget refers to. */
FALLIBLE source_selftest_run(struct regulation_plan *plan, warning_list *warnings);
