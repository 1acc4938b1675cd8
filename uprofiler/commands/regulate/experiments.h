/* The experiments of "bbprof regulate", which sweep budgets or periods. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulation_plan.h"

struct regulate_experiment_progress {
	void (*report)(void *context, size_t done, size_t all);
	void *context;
};

/* Runs the experiment. Adds the measured points to @result, even after a failure. */
FALLIBLE regulate_experiment_run(const struct regulation_plan *plan,
				 const struct regulate_experiment_progress *progress,
				 struct regulation_result *result);
