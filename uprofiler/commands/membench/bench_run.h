/* A run of "bbprof membench": what was asked for, checked, with its cores, pools and sizes. */
#pragma once

#include "commands/membench/measure.h"

typedef VEC(const char *) pool_names;

/* The observed core's part, or the stressors'. Zeroes leave everything to the experiment. */
struct side_spec {
	unsigned int ops; /* a bit for each */
	bool pattern_given;
	enum kprofiler_pattern pattern;
	uint64_t stride_bytes, bytes;
	enum caching caching;
	pool_names pools;
	cpu_set_t cpus;
};

#define BENCH_RUN_PACE_SWEEP (-1.0)

struct bench_run_spec {
	enum bench_kind kind;
	struct measurement_spec measurement;
	struct side_spec own, stress;
	bool stressed;
	uint64_t stressors; /* at most, or 0 for all other cores */
	double pace_bytes_per_s; /* of each; 0 for full speed */
	uint64_t samples; /* or 0 */
	bool small_pages, vectors_given;
	/* Told of each point before it is measured. */
	void (*announce)(void *context, const struct bench_point *bench_point);
	void *context;
};

typedef VEC(struct core) core_list;
typedef VEC(struct pool *) pool_list;

/* All zeroes until bench_run_init(). */
struct bench_run {
	struct bench_run_spec spec;
	struct cpus cpus;
	struct measurement measurement;
	core_list observed; /* one after the other */
	pool_list opened, own_pools, stress_pools;
	VEC(uint64_t) default_bytes; /* of a buffer in each opened pool, if no size is given */
};

/* Finds whatever is wrong with @spec before anything is measured. @result starts as zeroes. */
FALLIBLE bench_run_init(struct bench_run *run, const struct bench_run_spec *spec,
			struct bench_result *result);
void bench_run_deinit(struct bench_run *run);

/* The cores beside @core, in the order in which they join it. For the caller to free. */
core_list bench_run_others(const struct bench_run *run, const struct core *core);
/* What @side does with @op in @pool. */
struct task_spec bench_run_task(const struct bench_run *run, const struct side_spec *side,
				enum kprofiler_op op, struct pool *pool);
