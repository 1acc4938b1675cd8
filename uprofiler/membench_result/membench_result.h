/* The result of "bbprof membench". The roi and counters commands read it too. */
#pragma once

#include "result/result.h"
#include "stats/compare.h"

/* The experiments. A portrait is the overview that runs when the user names none. */
enum bench_kind {
	BENCH_PORTRAIT,
	BENCH_BANDWIDTH,
	BENCH_LATENCY,
	BENCH_SWEEP,
	BENCH_LADDER,
	BENCH_SUSTAINABLE,
	BENCH_LOAD, /* ladder --pace sweep: all stressors, at rising rates */
};

/* NULL-terminated. */
extern const char *const bench_kind_names[];

/* Statistics of a bandwidth or latency over a point's slices. All are NAN if not measured. */
struct figure {
	struct estimate median;
	double p95, worst; /* at the slow end: low for a bandwidth, high for a latency */
};

#define FIGURE_NONE ((struct figure){ { NAN, NAN, NAN }, NAN, NAN })

/* The count of one perf event on one core, in total and per cache line accessed. */
struct bench_event {
	char *name;
	int64_t cpu;
	double count, per_line;
};

/*
 * One entry of the points, limits or levels of a result. A member that does not apply is NULL if it
 * is a string, and NAN if it is a double.
 */
struct bench_record {
	char *experiment; /* the experiment it belongs to, or NULL for that of the result */
	char *op, *pattern, *cache, *pool;
	int64_t cpu;
	char *core_type;
	int64_t cores; /* more than one only in lockstep */
	bool lockstep;
	int64_t size_bytes; /* buffer size; for a level, where it ends, or 0 for the last level */
	double stride_bytes, huge_share;
	struct figure bandwidth, latency;
	int64_t samples;

	int64_t stressors;
	char *stressor_op, *stressor_pattern, *stressor_cache, *stressor_pool;
	double stressor_bytes, pace_bytes_per_s;
	struct estimate stressor_bytes_per_s; /* total of all stressors */
	VEC(struct bench_event) events;

	char *level; /* a level's name, such as "L2" */
	double reported_bytes; /* size of the level's cache, as the kernel reports it */
};

typedef VEC(struct bench_record) bench_list;

struct bench_result {
	struct result head;
	char *experiment, *engine, *vectors, *statistic;
	double slice_ns;
	bench_list points;
	bench_list levels; /* the cache levels that the size sweeps found */
	bench_list limits; /* the slowest point of each stride sweep */
};

#define EMPTY_BENCH_RESULT                  \
	{                                   \
		.head.kind = &membench_kind \
	}

extern const struct result_kind membench_kind;

void bench_record_deinit(void *record);
void bench_list_deinit(bench_list *list);
/* Returns a deep copy of @record, without its events, level and reported_bytes. */
struct bench_record bench_record_copy(const struct bench_record *record);

bool bench_is_latency(const struct bench_record *point);
/* Returns the latency of @point if it has one, and otherwise its bandwidth. */
const struct figure *bench_figure(const struct bench_record *point);
/* Returns the latency, or 1 / bandwidth, so that a larger value always means slower. */
double bench_cost(const struct bench_record *point);
/*
 * Returns the kind of series that @point belongs to. Single points, whether of bandwidth or
 * latency, are BENCH_BANDWIDTH, and so are those of experiments that this release does not know.
 */
enum bench_kind bench_kind_of(const struct bench_result *bench, const struct bench_record *point);
/*
 * Returns the lowest sustainable bandwidth in @pool for @op, which is "read" or "write", or NULL.
 * Only the limits that were measured on the most cores are considered.
 */
const struct bench_record *bench_find_limit(const struct bench_result *bench, const char *pool,
					    const char *op);
