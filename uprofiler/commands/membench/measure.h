/* Measures one point of a benchmark: gives each core its buffer, warms up, and sums up the slices.
 */
#pragma once

#include "commands/membench/engine.h"
#include "membench_result/membench_result.h"
#include "platform/cpus.h"
#include "platform/topology.h"
#include "stress/access_ops.h"

/* What a core does. */
struct task_spec {
	enum kprofiler_op op;
	enum kprofiler_pattern pattern;
	enum caching caching;
	struct pool *pool;
	uint64_t bytes, stride_bytes;
	uint64_t capacity_bytes; /* that a later point will need, or 0 */
};

struct bench_point {
	enum bench_kind kind;
	bool lockstep; /* the others do as the first, and are observed too */
	const struct core *core;
	struct task_spec own, stress; /* without a pool, there are no stressors at all */
	const struct core *others;
	size_t other_count;
	double pace_bytes_per_s; /* of each stressor, or 0 */
	uint64_t samples;
};

struct measurement_spec {
	const char *engine;
	enum kprofiler_vectors vectors;
	uint64_t slice_ns;
	const char *events; /* or NULL */
};

/* All zeroes until measurement_init(). */
struct measurement {
	struct measurement_spec spec;
	const struct engine *engine;
	const struct cpus *cpus;
	struct bench_result *result;
	double ns_per_tick;
	struct perf_counters events;
	struct engine_memory *memories; /* by core */
};

FALLIBLE measurement_init(struct measurement *measurement, const struct measurement_spec *spec,
			  const struct cpus *cpus, struct bench_result *result);
void measurement_deinit(struct measurement *measurement);

/*
 * Adds a point for each scene to the result, also with only the slices before a failure. In
 * lockstep on mixed cores, one for each type comes before it. Several scenes take turns, so that
 * drift hits all alike, and shows in their intervals.
 */
FALLIBLE measurement_run(struct measurement *measurement, const struct bench_point *scenes,
			 size_t count);
