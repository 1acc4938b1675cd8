/* "bbprof counters": counts each candidate event over known amounts of memory. */
#pragma once

#include <sched.h>

#include "commands/counters/result.h"

/* A member that is 0 gets its default. */
struct counters_spec {
	const char *events; /* comma-separated names */
	const char *model; /* a model to evaluate besides the known ones */
	cpu_set_t cpus;
	uint64_t bytes, samples;
	double write_weight;
	void (*progress)(void *context, size_t done, size_t all);
	void *context;
};

/*
 * Measures the events on each core. @result must start empty, and keeps the finished cores even
 * after a failure.
 */
FALLIBLE counters_run(const struct counters_spec *spec, struct counters_result *result);
