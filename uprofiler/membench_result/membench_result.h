/* The result of membench, which roi and counters read too. */
#pragma once

#include "result/result.h"
#include "stats/compare.h"

enum bench_kind {
	BENCH_PORTRAIT,
	BENCH_BANDWIDTH,
	BENCH_LATENCY,
	BENCH_SWEEP,
	BENCH_LADDER,
	BENCH_SUSTAINABLE,
	BENCH_LOAD, /* a ladder's top rung, with its stressors paced */
};

/* Ends with NULL. */
extern const char *const bench_kind_names[];

/* Over the slices. All NAN if it was not measured. */
struct figure {
	struct estimate median;
	double p95, worst; /* towards the slow end */
};

#define FIGURE_NONE ((struct figure){ { NAN, NAN, NAN }, NAN, NAN })

struct bench_event {
	char *name;
	int64_t cpu;
	double count, per_line;
};

/* A point, a limit or a level. Where something does not apply, a text is NULL and a real NAN. */
struct bench_record {
	char *experiment; /* that it is part of, if that is not the result's */
	char *op, *pattern, *cache, *pool;
	int64_t cpu;
	char *core_type;
	int64_t cores; /* more than one only in lockstep */
	bool lockstep;
	int64_t size_bytes; /* where a level ends, and 0 for the last */
	double stride_bytes, huge_share;
	struct figure bandwidth, latency;
	int64_t samples;

	int64_t stressors;
	char *stressor_op, *stressor_pattern, *stressor_cache, *stressor_pool;
	double stressor_bytes, pace_bytes_per_s;
	struct estimate stressor_bytes_per_s; /* of all together */
	VEC(struct bench_event) events;

	char *level;
	double reported_bytes; /* of the level's cache, by the kernel */
};

typedef VEC(struct bench_record) bench_list;

struct bench_result {
	struct result head;
	char *experiment, *engine, *vectors, *statistic;
	double slice_ns;
	bench_list points;
	bench_list levels; /* that the sweeps have found */
	bench_list limits; /* the slowest point of each stride sweep */
};

#define EMPTY_BENCH_RESULT                  \
	{                                   \
		.head.kind = &membench_kind \
	}

extern const struct result_kind membench_kind;

void bench_record_deinit(void *record);
void bench_list_deinit(bench_list *list);
/* Without the events, and the members of a level. */
struct bench_record bench_record_copy(const struct bench_record *record);

bool bench_is_latency(const struct bench_record *point);
/* The one that @point has. */
const struct figure *bench_figure(const struct bench_record *point);
/* Grows with the time that a line takes, for either figure. */
double bench_cost(const struct bench_record *point);
/* A kind that this release does not know counts as single points. */
enum bench_kind bench_kind_of(const struct bench_result *bench, const struct bench_record *point);
/* The lowest for "read" or "write", of all cores together where that was measured. Or NULL. */
const struct bench_record *bench_find_limit(const struct bench_result *bench, const char *pool,
					    const char *op);
