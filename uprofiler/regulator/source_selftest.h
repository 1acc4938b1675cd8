/* Tests that the source counts on each type of core, before the regulator relies on it. */
#pragma once

#include "regulator/regulation_plan.h"

/* Runs the test, and fills in plan->full_per_s, to which a budget in percent refers. */
FALLIBLE source_selftest_run(struct regulation_plan *plan, warning_list *warnings);
