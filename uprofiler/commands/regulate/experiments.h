/* The experiments on regulation: rounds at several budgets or periods, beside free ones. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulation_plan.h"

struct regulate_experiment_progress {
	void (*announce)(void *context, size_t done, size_t all);
	void *context;
};

/* Adds the points to @result, even after a failure. */
FALLIBLE regulate_experiment_run(const struct regulation_plan *plan,
				 const struct regulate_experiment_progress *progress,
				 struct regulation_result *result);
