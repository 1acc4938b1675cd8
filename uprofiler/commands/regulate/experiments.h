/* The experiments on regulation: rounds at several budgets or periods, beside free ones. */
#pragma once

#include "commands/regulate/result.h"
#include "regulator/regulation_plan.h"

struct study_progress {
	void (*announce)(void *context, size_t done, size_t all);
	void *context;
};

/* Adds the points to @result, even after a failure. */
FALLIBLE study_run(const struct setup *setup, const struct study_progress *progress,
		   struct regulation_result *result);
