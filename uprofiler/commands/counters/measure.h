/* "bbprof counters": counts each candidate event over known amounts of memory. */
#pragma once

#include <sched.h>

#include "commands/counters/result.h"

/* Zeroes leave a choice to bbprof. */
struct counters_spec {
	const char *events; /* a list */
	const char *model; /* to be judged too */
	cpu_set_t cpus;
	uint64_t bytes, samples;
	double write_weight;
	void (*announce)(void *context, size_t done, size_t all);
	void *context;
};

/* @result starts as zeroes, and has the cores that were done even after a failure. */
FALLIBLE counters_run(const struct counters_spec *spec, struct counters_result *result);
