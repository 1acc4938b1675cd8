/* Measures points of a benchmark: allocates the buffers, warms up, and summarizes the slices. */
#pragma once

#include "commands/membench/engine.h"
#include "membench_result/membench_result.h"
#include "platform/cpus.h"
#include "platform/topology.h"
#include "stress/access_ops.h"

/* The access loop that one core runs, and the buffer that it runs on. */
struct task_spec {
	enum kprofiler_op op;
	enum kprofiler_pattern pattern;
	enum caching caching;
	struct pool *pool;
	uint64_t bytes, stride_bytes;
	uint64_t capacity_bytes; /* size to allocate, so that later points can reuse it; or 0 */
};

/* One configuration to measure. Its outcome is a struct bench_record. */
struct bench_point {
	enum bench_kind kind;
	bool lockstep; /* the other cores also run the own task, and are observed too */
	const struct core *core; /* the observed core */
	/* The tasks of the observed core and of the stressors, whose pool is NULL if none. */
	struct task_spec own, stress;
	const struct core *others; /* the cores that run beside the observed one */
	size_t other_count;
	double pace_bytes_per_s; /* rate of each stressor, or 0 for full speed */
	uint64_t samples;
};

struct measurement_spec {
	const char *engine;
	enum kprofiler_vectors vectors;
	uint64_t slice_ns;
	const char *events; /* comma-separated perf events, or NULL */
};

/* The state that all points of a run share. Initialize it with zeroes. */
struct measurement {
	struct measurement_spec spec;
	const struct engine *engine;
	const struct cpus *cpus;
	struct bench_result *result;
	double ns_per_tick;
	struct perf_counters events;
	struct engine_memory *memories; /* buffers, indexed by CPU number */
};

FALLIBLE measurement_init(struct measurement *measurement, const struct measurement_spec *spec,
			  const struct cpus *cpus, struct bench_result *result);
void measurement_deinit(struct measurement *measurement);

/*
 * Measures @count @points, and appends a record for each to the result. After a failure, a record
 * covers the slices measured so far. In lockstep on mixed cores, a record for each core type
 * precedes the total. The points are interleaved, so that drift affects all of them alike and shows
 * in their confidence intervals.
 */
FALLIBLE measurement_run(struct measurement *measurement, const struct bench_point *points,
			 size_t count);
