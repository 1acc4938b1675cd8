/* Shows that the source counts, on each type of core, before anything relies on it. */
#pragma once

#include "regulator/regulation_plan.h"

/* Also finds the rate that a share in a budget refers to. */
FALLIBLE proof_run(struct setup *setup, warning_list *warnings);
