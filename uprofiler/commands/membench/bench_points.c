#include "commands/membench/bench_points.h"

#include <math.h>
#include <sys/param.h>

#include "commands/membench/cache_levels.h"
#include "commands/membench/warnings.h"
#include "stats/summary.h"
#include "util/clock.h"

#define FIRST_SWEPT_BYTES 4096U
#define MAX_STRIDE_BYTES (2U << 20)
/* In a column of the stride sweep. Fewer would stay in the cache until the next column comes. */
#define MIN_COLUMN_LINES 64
#define PACE_STEPS 10
#define RECHECKS 3
#define RECHECKED_SIZES 3

/* For how long a point is measured, unless the samples are given. */
static const uint64_t point_ms[] = {
	[BENCH_BANDWIDTH] = 500, [BENCH_LATENCY] = 500,	   [BENCH_SWEEP] = 30,
	[BENCH_LADDER] = 250,	 [BENCH_SUSTAINABLE] = 50, [BENCH_LOAD] = 250,
};

/* A portrait has many points, and little time. */
#define PORTRAIT_HASTE 3

static bench_list *points_of(const struct bench_run *run)
{
	return &run->measurement.result->points;
}

typedef VEC(struct bench_point) bench_point_list;

static struct error *measure_in_turns(struct bench_run *run, struct bench_point *scenes,
				      size_t count)
{
	const struct bench_run_spec *spec = &run->spec;
	uint64_t ns = point_ms[scenes->kind] * NS_PER_MS /
		      (spec->kind == BENCH_PORTRAIT ? PORTRAIT_HASTE : 1);

	for (size_t i = 0; i < count; i++)
		scenes[i].samples =
			spec->samples ?: MAX(ns / spec->measurement.slice_ns, SUMMARY_BATCHES);
	if (spec->announce)
		spec->announce(spec->context, &scenes[count - 1]);
	return measurement_run(&run->measurement, scenes, count);
}

static struct error *measure(struct bench_run *run, struct bench_point bench_point)
{
	return measure_in_turns(run, &bench_point, 1);
}

/* For a point that only serves to choose others. */
static struct error *probe(struct bench_run *run, struct bench_point bench_point,
			   struct bench_record *point)
{
	size_t count = points_of(run)->count;
	struct error *error = measure(run, bench_point);

	if (points_of(run)->count > count)
		*point = points_of(run)->at[--points_of(run)->count];
	return error;
}

/* Four sizes to an octave, among which are the usual sizes of caches. */
static uint64_t next_size(uint64_t bytes)
{
	return bytes + (1ULL << (63 - __builtin_clzll(bytes))) / 4;
}

/*
 * Other work that shares a cache makes it look smaller, and never larger. So the sizes after the
 * end of each level are measured again, and the faster result stays.
 */
static struct error *recheck_edges(struct bench_run *run, struct bench_point bench_point,
				   size_t first)
{
	CLEANUP(bench_list_deinit) bench_list levels = { 0 };
	bench_list *points = points_of(run);
	int left = 0;

	levels_find(&points->at[first], points->count - first, bench_point.core, &levels);
	for (size_t i = first; i < points->count; i++) {
		if (left > 0) {
			CLEANUP(bench_record_deinit) struct bench_record again = { 0 };
			struct bench_record before = points->at[i];

			bench_point.own.bytes = before.size_bytes;
			TRY(probe(run, bench_point, &again));
			if (bench_cost(&again) < bench_cost(&before)) {
				points->at[i] = again;
				again = before;
			}
		}
		left--;
		vec_each(level, &levels)
			left = level->size_bytes == points->at[i].size_bytes ? RECHECKED_SIZES :
									       left;
	}
	return NULL;
}

static struct error *sweep(struct bench_run *run, struct bench_point bench_point)
{
	size_t first = points_of(run)->count;
	uint64_t max = bench_point.own.bytes, bytes = FIRST_SWEPT_BYTES;
	struct error *error = NULL;

	bench_point.kind = BENCH_SWEEP;
	bench_point.own.capacity_bytes = max;
	while (bytes < bench_point.own.stride_bytes << walk_copies(bench_point.own.op))
		bytes = next_size(bytes);
	do {
		bench_point.own.bytes = MIN(bytes, max);
		error = measure(run, bench_point);
		bytes = next_size(bytes);
	} while (!error && bench_point.own.bytes < max);
	if (bench_point.own.caching != CACHING_CACHED || points_of(run)->count == first)
		return error;
	for (int round = 0; round < RECHECKS; round++)
		error = error ?: recheck_edges(run, bench_point, first);
	levels_find(&points_of(run)->at[first], points_of(run)->count - first, bench_point.core,
		    &run->measurement.result->levels);
	return error;
}

static struct error *ladder(struct bench_run *run, struct bench_point bench_point)
{
	bench_point_list rungs AUTO_VEC = { 0 };
	size_t max = bench_point.other_count;

	bench_point.other_count = 0;
	do
		vec_append(&rungs, bench_point);
	while (bench_point.other_count++ < max);
	return measure_in_turns(run, rungs.at, rungs.count);
}

/* From no stressors, in tenths of their full speed. */
static struct error *load_curve(struct bench_run *run, struct bench_point bench_point)
{
	CLEANUP(bench_record_deinit) struct bench_record full = { 0 };
	struct bench_point steps[PACE_STEPS + 1];

	bench_point.kind = BENCH_LOAD;
	TRY(probe(run, bench_point, &full));

	double each = full.stressor_bytes_per_s.value / (double)bench_point.other_count;

	for (int step = 0; step <= PACE_STEPS; step++) {
		steps[step] = bench_point;
		steps[step].pace_bytes_per_s = step % PACE_STEPS ? each * step / PACE_STEPS : 0;
	}
	steps[0].other_count = 0;
	return measure_in_turns(run, steps, ARRAY_SIZE(steps));
}

/* Each stride has as many points as the first, in the same order. */
static struct error *stride_sweep(struct bench_run *run, struct bench_point bench_point)
{
	const bench_list *points = points_of(run);
	uint64_t iteration_bytes = bench_point.own.bytes >> walk_copies(bench_point.own.op);
	uint64_t max = bench_point.own.stride_bytes ?:
			       MAX(MIN(MAX_STRIDE_BYTES, iteration_bytes / MIN_COLUMN_LINES),
				   KPROFILER_LINE_BYTES);
	size_t first = points->count, per_stride = 0;

	bench_point.kind = BENCH_SUSTAINABLE;
	bench_point.own.pattern = KPROFILER_PATTERN_STRIDED;
	for (bench_point.own.stride_bytes = KPROFILER_LINE_BYTES;
	     bench_point.own.stride_bytes <= max; bench_point.own.stride_bytes *= 2) {
		TRY(measure(run, bench_point));
		per_stride = per_stride ?: points->count - first;
	}
	for (size_t series = first; series < first + per_stride; series++) {
		const struct bench_record *slowest = &points->at[series];

		for (size_t i = series; i < points->count; i += per_stride)
			slowest = bench_cost(&points->at[i]) > bench_cost(slowest) ?
					  &points->at[i] :
					  slowest;
		vec_append(&run->measurement.result->limits, bench_record_copy(slowest));
	}
	return NULL;
}

/* All cores run together, so which of them is observed makes no difference to the lockstep. */
static struct error *sustainable(struct bench_run *run, struct bench_point bench_point,
				 const core_list *others)
{
	TRY(stride_sweep(run, bench_point));
	if (!others->count || bench_point.core != &run->observed.at[run->observed.count - 1])
		return NULL;
	bench_point.lockstep = true;
	bench_point.others = others->at;
	bench_point.other_count = others->count;
	return stride_sweep(run, bench_point);
}

/* Adds to the levels from @first on what a read in the middle of each achieves. */
static struct error *read_levels(struct bench_run *run, struct bench_point bench_point,
				 size_t first)
{
	const bench_list *levels = &run->measurement.result->levels;
	double below = FIRST_SWEPT_BYTES;

	bench_point.kind = BENCH_SWEEP;
	bench_point.own =
		bench_run_task(run, &run->spec.own, KPROFILER_OP_READ, bench_point.own.pool);
	bench_point.own.capacity_bytes = bench_point.own.bytes;
	for (size_t i = first; i < levels->count; i++) {
		CLEANUP(bench_record_deinit) struct bench_record point = { 0 };
		double edge = (double)levels->at[i].size_bytes;

		bench_point.own.bytes =
			edge ? (uint64_t)sqrt(below * edge) : bench_point.own.capacity_bytes;
		TRY(probe(run, bench_point, &point));
		levels->at[i].bandwidth = point.bandwidth;
		below = edge;
	}
	return NULL;
}

/* Only the first pool is swept. Each is tried alone, and beside writers in the same pool. */
static struct error *portrait(struct bench_run *run, struct bench_point bench_point,
			      const core_list *others)
{
	size_t levels = run->measurement.result->levels.count;
	bool swept = bench_point.own.pool == run->own_pools.at[0];
	struct bench_point stressed;

	bench_point.kind =
		bench_point.own.op == KPROFILER_OP_CHASE ? BENCH_LATENCY : BENCH_BANDWIDTH;
	stressed = bench_point;
	stressed.stress =
		bench_run_task(run, &run->spec.own, KPROFILER_OP_WRITE, bench_point.own.pool);
	stressed.others = others->at;
	stressed.other_count = others->count;
	TRY(measure_in_turns(run, (struct bench_point[]){ bench_point, stressed },
			     others->count ? 2 : 1));
	if (swept &&
	    (bench_point.own.op == KPROFILER_OP_READ || bench_point.own.op == KPROFILER_OP_WRITE))
		return sustainable(run, bench_point, others);
	if (!swept || bench_point.own.op != KPROFILER_OP_CHASE)
		return NULL;
	TRY(sweep(run, bench_point));
	return read_levels(run, bench_point, levels);
}

static struct error *run_one(struct bench_run *run, struct bench_point bench_point,
			     const core_list *others)
{
	switch (run->spec.kind) {
	case BENCH_PORTRAIT:
		return portrait(run, bench_point, others);
	case BENCH_SWEEP:
		return sweep(run, bench_point);
	case BENCH_LADDER:
		return (run->spec.pace_bytes_per_s < 0 ? load_curve : ladder)(run, bench_point);
	case BENCH_SUSTAINABLE:
		return sustainable(run, bench_point, others);
	default:
		return measure(run, bench_point);
	}
}

static struct error *run_stressed(struct bench_run *run, struct bench_point bench_point,
				  const core_list *others)
{
	const struct bench_run_spec *spec = &run->spec;

	bench_point.others = others->at;
	bench_point.other_count = others->count;
	bench_point.pace_bytes_per_s = fmax(spec->pace_bytes_per_s, 0);
	vec_each(pool, &run->stress_pools) {
		bench_point.stress =
			bench_run_task(run, &spec->stress, __builtin_ctz(spec->stress.ops), *pool);
		TRY(run_one(run, bench_point, others));
	}
	return NULL;
}

static struct error *run_on(struct bench_run *run, const struct core *core)
{
	const struct bench_run_spec *spec = &run->spec;
	core_list others AUTO_VEC = bench_run_others(run, core);

	vec_each(pool, &run->own_pools) {
		for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
			struct bench_point bench_point = { spec->kind, .core = core,
							   .own = bench_run_task(run, &spec->own,
										 op, *pool) };

			if (spec->own.ops >> op & 1)
				TRY((spec->stressed ? run_stressed : run_one)(run, bench_point,
									      &others));
		}
	}
	return NULL;
}

struct error *bench_points_run(struct bench_run *run)
{
	struct error *error = membench_check_uncached(run);

	vec_each(core, &run->observed)
		error = error ?: run_on(run, core);
	run->measurement.result->head.complete = !error;
	membench_add_warnings(run);
	return error;
}
