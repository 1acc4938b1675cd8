#include "commands/membench/experiments.h"

#include <math.h>
#include <sys/param.h>

#include "commands/membench/cache_levels.h"
#include "commands/membench/warnings.h"
#include "stats/summary.h"
#include "util/clock.h"

#define FIRST_SWEPT_BYTES 4096U
#define MAX_STRIDE_BYTES (2U << 20)
/*
 * Limits the largest stride, so that buffer size / stride is at least this many lines. A strided
 * walk reads the buffer like a matrix, column by column, and a shorter column would stay in the
 * cache until the next one is read.
 */
#define MIN_COLUMN_LINES 64
#define PACE_STEPS 10
/* How often the end of each cache level is measured again, and how many sizes after the end. */
#define RECHECKS 3
#define RECHECKED_SIZES 3

/* How long each point is measured, unless --samples is given. */
static const uint64_t point_ms[] = {
	[BENCH_BANDWIDTH] = 500, [BENCH_LATENCY] = 500,	   [BENCH_SWEEP] = 30,
	[BENCH_LADDER] = 250,	 [BENCH_SUSTAINABLE] = 50, [BENCH_LOAD] = 250,
};

/* A portrait has many points, so it divides these times by this factor. */
#define PORTRAIT_SPEEDUP 3

static bench_list *points_of(const struct bench_run *run)
{
	return &run->measurement.result->points;
}

typedef VEC(struct bench_point) bench_point_list;

/* Measures @count points, interleaved, and appends them to the result. */
static struct error *measure_interleaved(struct bench_run *run, struct bench_point *points,
					 size_t count)
{
	const struct bench_run_spec *spec = &run->spec;
	uint64_t ns = point_ms[points->kind] * NS_PER_MS /
		      (spec->kind == BENCH_PORTRAIT ? PORTRAIT_SPEEDUP : 1);

	for (size_t i = 0; i < count; i++)
		points[i].samples =
			spec->samples ?: MAX(ns / spec->measurement.slice_ns, SUMMARY_BATCHES);
	if (spec->progress)
		spec->progress(spec->context, &points[count - 1]);
	return measurement_run(&run->measurement, points, count);
}

static struct error *measure(struct bench_run *run, struct bench_point point)
{
	return measure_interleaved(run, &point, 1);
}

/* Measures @point into @record, and leaves it out of the result. */
static struct error *probe(struct bench_run *run, struct bench_point point,
			   struct bench_record *record)
{
	size_t count = points_of(run)->count;
	struct error *error = measure(run, point);

	if (points_of(run)->count > count)
		*record = points_of(run)->at[--points_of(run)->count];
	return error;
}

/* Returns the next size of a sweep. Four steps per doubling hit all the usual cache sizes. */
static uint64_t next_size(uint64_t bytes)
{
	return bytes + (1ULL << (63 - __builtin_clzll(bytes))) / 4;
}

/*
 * Measures the sizes just after the end of each cache level again, and keeps the faster result.
 * Other work that shares a cache can make it look smaller, but never larger. The sweep's points
 * start at index @first.
 */
static struct error *recheck_edges(struct bench_run *run, struct bench_point point, size_t first)
{
	CLEANUP(bench_list_deinit) bench_list levels = { 0 };
	bench_list *records = points_of(run);
	int left = 0;

	levels_find(&records->at[first], records->count - first, point.core, &levels);
	for (size_t i = first; i < records->count; i++) {
		if (left > 0) {
			CLEANUP(bench_record_deinit) struct bench_record again = { 0 };
			struct bench_record before = records->at[i];

			point.own.bytes = before.size_bytes;
			TRY(probe(run, point, &again));
			if (bench_cost(&again) < bench_cost(&before)) {
				records->at[i] = again;
				again = before;
			}
		}
		left--;
		vec_each(level, &levels)
			left = level->size_bytes == records->at[i].size_bytes ? RECHECKED_SIZES :
										left;
	}
	return NULL;
}

/* Measures buffer sizes up to that of @point, and adds the cache levels that they show. */
static struct error *sweep(struct bench_run *run, struct bench_point point)
{
	size_t first = points_of(run)->count;
	uint64_t max_bytes = point.own.bytes, bytes = FIRST_SWEPT_BYTES;
	struct error *error = NULL;

	point.kind = BENCH_SWEEP;
	point.own.capacity_bytes = max_bytes;
	while (bytes < point.own.stride_bytes << walk_copies(point.own.op))
		bytes = next_size(bytes);
	do {
		point.own.bytes = MIN(bytes, max_bytes);
		error = measure(run, point);
		bytes = next_size(bytes);
	} while (!error && point.own.bytes < max_bytes);
	if (point.own.caching != CACHING_CACHED || points_of(run)->count == first)
		return error;
	for (int round = 0; round < RECHECKS; round++)
		error = error ?: recheck_edges(run, point, first);

	struct bench_result *result = run->measurement.result;
	size_t first_level = result->levels.count;

	levels_find(&points_of(run)->at[first], points_of(run)->count - first, point.core,
		    &result->levels);

	int missing =
		error || result->levels.count == first_level ?
			0 :
			levels_missing(&result->levels.at[first_level],
				       result->levels.count - first_level, point.core, max_bytes);

	if (missing && !result->head.machine.emulated)
		warning_add(
			&result->head.warnings, "level_missing",
			"other work or other virtual machines may fill that cache, or a prefetcher "
			"hides it; the plot shows the whole curve",
			"the kernel lists an L%d cache of %s, but the times have no plateau for it",
			missing, text_size((double)point.core->cache_bytes[missing - 1]).text);
	return error;
}

/* Measures @point beside 0, 1, ... of its stressors, up to all of them. */
static struct error *ladder(struct bench_run *run, struct bench_point point)
{
	bench_point_list steps AUTO_VEC = { 0 };
	size_t max_stressors = point.other_count;

	point.other_count = 0;
	do
		vec_append(&steps, point);
	while (point.other_count++ < max_stressors);
	return measure_interleaved(run, steps.at, steps.count);
}

/* Measures @point without stressors, and with them at 10%, 20%, ... 100% of their full speed. */
static struct error *load_curve(struct bench_run *run, struct bench_point point)
{
	CLEANUP(bench_record_deinit) struct bench_record full = { 0 };
	struct bench_point steps[PACE_STEPS + 1];

	point.kind = BENCH_LOAD;
	TRY(probe(run, point, &full));

	double each = full.stressor_bytes_per_s.value / (double)point.other_count;

	for (int step = 0; step <= PACE_STEPS; step++) {
		steps[step] = point;
		steps[step].pace_bytes_per_s = step % PACE_STEPS ? each * step / PACE_STEPS : 0;
	}
	steps[0].other_count = 0;
	return measure_interleaved(run, steps, ARRAY_SIZE(steps));
}

/*
 * Measures @point at each power-of-two stride, and adds the slowest to the result's limits. On
 * mixed cores, a stride yields several records. Every stride yields the same number in the same
 * order, and each of these series gets its own limit.
 */
static struct error *stride_sweep(struct bench_run *run, struct bench_point point)
{
	const bench_list *records = points_of(run);
	uint64_t iteration_bytes = point.own.bytes >> walk_copies(point.own.op);
	uint64_t max_stride_bytes =
		point.own.stride_bytes ?:
			MAX(MIN(MAX_STRIDE_BYTES, iteration_bytes / MIN_COLUMN_LINES),
			    KPROFILER_LINE_BYTES);
	size_t first = records->count, per_stride = 0;

	point.kind = BENCH_SUSTAINABLE;
	point.own.pattern = KPROFILER_PATTERN_STRIDED;
	for (point.own.stride_bytes = KPROFILER_LINE_BYTES;
	     point.own.stride_bytes <= max_stride_bytes; point.own.stride_bytes *= 2) {
		TRY(measure(run, point));
		per_stride = per_stride ?: records->count - first;
	}
	for (size_t series = first; series < first + per_stride; series++) {
		const struct bench_record *slowest = &records->at[series];

		for (size_t i = series; i < records->count; i += per_stride)
			slowest = bench_cost(&records->at[i]) > bench_cost(slowest) ?
					  &records->at[i] :
					  slowest;
		vec_append(&run->measurement.result->limits, bench_record_copy(slowest));
	}
	return NULL;
}

/*
 * Sweeps the strides on the observed core alone, and then on all cores in lockstep. The lockstep
 * result does not depend on the observed core, so it is measured only with the last one.
 */
static struct error *sustainable(struct bench_run *run, struct bench_point point,
				 const core_list *others)
{
	TRY(stride_sweep(run, point));
	if (!others->count || point.core != &run->observed.at[run->observed.count - 1])
		return NULL;
	point.lockstep = true;
	point.others = others->at;
	point.other_count = others->count;
	return stride_sweep(run, point);
}

/*
 * Adds a read bandwidth to each level from index @first on. It is measured at the geometric mean of
 * the sizes at which the level starts and ends.
 */
static struct error *measure_level_bandwidths(struct bench_run *run, struct bench_point point,
					      size_t first)
{
	const bench_list *levels = &run->measurement.result->levels;
	double below = FIRST_SWEPT_BYTES;

	point.kind = BENCH_SWEEP;
	point.own = bench_run_task(run, &run->spec.own, KPROFILER_OP_READ, point.own.pool);
	point.own.capacity_bytes = point.own.bytes;
	for (size_t i = first; i < levels->count; i++) {
		CLEANUP(bench_record_deinit) struct bench_record record = { 0 };
		double edge = (double)levels->at[i].size_bytes;

		point.own.bytes = edge ? (uint64_t)sqrt(below * edge) : point.own.capacity_bytes;
		TRY(probe(run, point, &record));
		levels->at[i].bandwidth = record.bandwidth;
		below = edge;
	}
	return NULL;
}

/*
 * Measures one operation for the portrait: alone, and beside stressors that write to the same pool.
 * In the first pool only, it also sweeps the strides for read and write, and the sizes for the
 * chase.
 */
static struct error *portrait(struct bench_run *run, struct bench_point point,
			      const core_list *others)
{
	size_t levels = run->measurement.result->levels.count;
	bool swept = point.own.pool == run->own_pools.at[0];
	struct bench_point stressed;

	point.kind = point.own.op == KPROFILER_OP_CHASE ? BENCH_LATENCY : BENCH_BANDWIDTH;
	stressed = point;
	stressed.stress = bench_run_task(run, &run->spec.own, KPROFILER_OP_WRITE, point.own.pool);
	stressed.others = others->at;
	stressed.other_count = others->count;
	TRY(measure_interleaved(run, (struct bench_point[]){ point, stressed },
				others->count ? 2 : 1));
	if (swept && (point.own.op == KPROFILER_OP_READ || point.own.op == KPROFILER_OP_WRITE))
		return sustainable(run, point, others);
	if (!swept || point.own.op != KPROFILER_OP_CHASE)
		return NULL;
	TRY(sweep(run, point));
	return measure_level_bandwidths(run, point, levels);
}

static struct error *run_one(struct bench_run *run, struct bench_point point,
			     const core_list *others)
{
	switch (run->spec.kind) {
	case BENCH_PORTRAIT:
		return portrait(run, point, others);
	case BENCH_SWEEP:
		return sweep(run, point);
	case BENCH_LADDER:
		return (run->spec.pace_bytes_per_s < 0 ? load_curve : ladder)(run, point);
	case BENCH_SUSTAINABLE:
		return sustainable(run, point, others);
	default:
		return measure(run, point);
	}
}

/* Runs the experiment once for each of the stressors' pools. */
static struct error *run_stressed(struct bench_run *run, struct bench_point point,
				  const core_list *others)
{
	const struct bench_run_spec *spec = &run->spec;

	point.others = others->at;
	point.other_count = others->count;
	point.pace_bytes_per_s = fmax(spec->pace_bytes_per_s, 0);
	vec_each(pool, &run->stress_pools) {
		point.stress =
			bench_run_task(run, &spec->stress, __builtin_ctz(spec->stress.ops), *pool);
		TRY(run_one(run, point, others));
	}
	return NULL;
}

/* Runs the experiment with @core as the observed core, for each pool and operation. */
static struct error *run_on(struct bench_run *run, const struct core *core)
{
	const struct bench_run_spec *spec = &run->spec;
	core_list others AUTO_VEC = bench_run_others(run, core);

	vec_each(pool, &run->own_pools) {
		for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
			struct bench_point point = { spec->kind, .core = core,
						     .own = bench_run_task(run, &spec->own, op,
									   *pool) };

			if (spec->own.ops >> op & 1)
				TRY((spec->stressed ? run_stressed : run_one)(run, point, &others));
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
