/* Prepares a run of "bbprof membench": checks the request, and chooses cores, pools and sizes. */
#pragma once

#include "commands/membench/measure.h"

typedef VEC(const char *) pool_names;

/*
 * The options for one side of the benchmark: the observed core, or the stressors. A member that is
 * zero gets the experiment's default.
 */
struct side_spec {
	unsigned int ops; /* bit mask of enum kprofiler_op */
	bool pattern_given;
	enum kprofiler_pattern pattern;
	uint64_t stride_bytes, bytes;
	enum caching caching;
	pool_names pools;
	cpu_set_t cpus;
};

/* The value of pace_bytes_per_s that stands for --pace sweep. */
#define BENCH_RUN_PACE_SWEEP (-1.0)

struct bench_run_spec {
	enum bench_kind kind;
	struct measurement_spec measurement;
	struct side_spec own, stress; /* the observed core, and the stressors */
	bool stressed; /* stressors run beside the observed core */
	uint64_t stressors; /* maximum number of stressors, or 0 for all other cores */
	double pace_bytes_per_s; /* rate of each stressor, or 0 for full speed */
	uint64_t samples; /* slices for each point, or 0 for the default */
	bool small_pages, vectors_given;
	/* Called before each point is measured, to show progress. */
	void (*progress)(void *context, const struct bench_point *point);
	void *context;
};

typedef VEC(struct core) core_list;
typedef VEC(struct pool *) pool_list;

/* Initialize it with zeroes, so that bench_run_deinit() is safe at any time. */
struct bench_run {
	struct bench_run_spec spec;
	struct cpus cpus;
	struct measurement measurement;
	core_list observed; /* the cores to observe, one after the other */
	pool_list opened, own_pools, stress_pools; /* opened owns the pools */
	VEC(uint64_t) default_bytes; /* default buffer size for each entry of opened */
};

/*
 * Checks @spec and prepares @run, so that errors show before anything is measured. @result must be
 * empty.
 */
FALLIBLE bench_run_init(struct bench_run *run, const struct bench_run_spec *spec,
			struct bench_result *result);
void bench_run_deinit(struct bench_run *run);

/*
 * Returns the cores that run beside @core, in the order in which a ladder adds them. The caller
 * frees the list.
 */
core_list bench_run_others(const struct bench_run *run, const struct core *core);
/* Returns the task of running @op in @pool with the options of @side and the defaults filled in. */
struct task_spec bench_run_task(const struct bench_run *run, const struct side_spec *side,
				enum kprofiler_op op, struct pool *pool);
