#include "commands/membench/bench_points.h"

#include <math.h>
#include <sys/param.h>

#include "commands/membench/cache_levels.h"
#include "commands/membench/warnings.h"
#include "stats/summary.h"
#include "util/clock.h"

#define FIRST_SWEPT_BYTES 4096U
#define MOST_STRIDE_BYTES (2U << 20)
/* In a column of the stride sweep. Fewer would stay in the cache until the next column comes. */
#define LEAST_COLUMN_LINES 64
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

static bench_list *points_of(const struct survey *survey)
{
	return &survey->gauge.result->points;
}

typedef VEC(struct scene) scene_list;

static struct error *measure_in_turns(struct survey *survey, struct scene *scenes, size_t count)
{
	const struct survey_spec *spec = &survey->spec;
	uint64_t ns = point_ms[scenes->kind] * NS_PER_MS /
		      (spec->kind == BENCH_PORTRAIT ? PORTRAIT_HASTE : 1);

	for (size_t i = 0; i < count; i++)
		scenes[i].samples =
			spec->samples ?: MAX(ns / spec->gauge.slice_ns, SUMMARY_BATCHES);
	if (spec->announce)
		spec->announce(spec->context, &scenes[count - 1]);
	return gauge_measure(&survey->gauge, scenes, count);
}

static struct error *measure(struct survey *survey, struct scene scene)
{
	return measure_in_turns(survey, &scene, 1);
}

/* For a point that only serves to choose others. */
static struct error *probe(struct survey *survey, struct scene scene, struct bench_record *point)
{
	size_t count = points_of(survey)->count;
	struct error *error = measure(survey, scene);

	if (points_of(survey)->count > count)
		*point = points_of(survey)->at[--points_of(survey)->count];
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
static struct error *recheck_edges(struct survey *survey, struct scene scene, size_t first)
{
	CLEANUP(bench_list_deinit) bench_list levels = { 0 };
	bench_list *points = points_of(survey);
	int left = 0;

	levels_find(&points->at[first], points->count - first, scene.core, &levels);
	for (size_t i = first; i < points->count; i++) {
		if (left > 0) {
			CLEANUP(bench_record_deinit) struct bench_record again = { 0 };
			struct bench_record before = points->at[i];

			scene.own.bytes = before.size_bytes;
			TRY(probe(survey, scene, &again));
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

static struct error *sweep(struct survey *survey, struct scene scene)
{
	size_t first = points_of(survey)->count;
	uint64_t most = scene.own.bytes, bytes = FIRST_SWEPT_BYTES;
	struct error *error = NULL;

	scene.kind = BENCH_SWEEP;
	scene.own.room_bytes = most;
	while (bytes < scene.own.stride_bytes << walk_copies(scene.own.op))
		bytes = next_size(bytes);
	do {
		scene.own.bytes = MIN(bytes, most);
		error = measure(survey, scene);
		bytes = next_size(bytes);
	} while (!error && scene.own.bytes < most);
	if (scene.own.caching != CACHING_CACHED || points_of(survey)->count == first)
		return error;
	for (int round = 0; round < RECHECKS; round++)
		error = error ?: recheck_edges(survey, scene, first);
	levels_find(&points_of(survey)->at[first], points_of(survey)->count - first, scene.core,
		    &survey->gauge.result->levels);
	return error;
}

static struct error *ladder(struct survey *survey, struct scene scene)
{
	scene_list rungs AUTO_VEC = { 0 };
	size_t most = scene.other_count;

	scene.other_count = 0;
	do
		vec_append(&rungs, scene);
	while (scene.other_count++ < most);
	return measure_in_turns(survey, rungs.at, rungs.count);
}

/* From no stressors, in tenths of their full speed. */
static struct error *load_curve(struct survey *survey, struct scene scene)
{
	CLEANUP(bench_record_deinit) struct bench_record full = { 0 };
	struct scene steps[PACE_STEPS + 1];

	scene.kind = BENCH_LOAD;
	TRY(probe(survey, scene, &full));

	double each = full.stressor_bytes_per_s.value / (double)scene.other_count;

	for (int step = 0; step <= PACE_STEPS; step++) {
		steps[step] = scene;
		steps[step].pace_bytes_per_s = step % PACE_STEPS ? each * step / PACE_STEPS : 0;
	}
	steps[0].other_count = 0;
	return measure_in_turns(survey, steps, ARRAY_SIZE(steps));
}

/* Each stride has as many points as the first, in the same order. */
static struct error *stride_sweep(struct survey *survey, struct scene scene)
{
	const bench_list *points = points_of(survey);
	uint64_t lap_bytes = scene.own.bytes >> walk_copies(scene.own.op);
	uint64_t most = scene.own.stride_bytes ?:
				MAX(MIN(MOST_STRIDE_BYTES, lap_bytes / LEAST_COLUMN_LINES),
				    KPROFILER_LINE_BYTES);
	size_t first = points->count, per_stride = 0;

	scene.kind = BENCH_SUSTAINABLE;
	scene.own.pattern = KPROFILER_PATTERN_STRIDED;
	for (scene.own.stride_bytes = KPROFILER_LINE_BYTES; scene.own.stride_bytes <= most;
	     scene.own.stride_bytes *= 2) {
		TRY(measure(survey, scene));
		per_stride = per_stride ?: points->count - first;
	}
	for (size_t series = first; series < first + per_stride; series++) {
		const struct bench_record *slowest = &points->at[series];

		for (size_t i = series; i < points->count; i += per_stride)
			slowest = bench_cost(&points->at[i]) > bench_cost(slowest) ?
					  &points->at[i] :
					  slowest;
		vec_append(&survey->gauge.result->limits, bench_record_copy(slowest));
	}
	return NULL;
}

/* All cores run together, so which of them is observed makes no difference to the lockstep. */
static struct error *sustainable(struct survey *survey, struct scene scene, const core_list *others)
{
	TRY(stride_sweep(survey, scene));
	if (!others->count || scene.core != &survey->observed.at[survey->observed.count - 1])
		return NULL;
	scene.lockstep = true;
	scene.others = others->at;
	scene.other_count = others->count;
	return stride_sweep(survey, scene);
}

/* Adds to the levels from @first on what a read in the middle of each achieves. */
static struct error *read_levels(struct survey *survey, struct scene scene, size_t first)
{
	const bench_list *levels = &survey->gauge.result->levels;
	double below = FIRST_SWEPT_BYTES;

	scene.kind = BENCH_SWEEP;
	scene.own = survey_task(survey, &survey->spec.own, KPROFILER_OP_READ, scene.own.pool);
	scene.own.room_bytes = scene.own.bytes;
	for (size_t i = first; i < levels->count; i++) {
		CLEANUP(bench_record_deinit) struct bench_record point = { 0 };
		double edge = (double)levels->at[i].size_bytes;

		scene.own.bytes = edge ? (uint64_t)sqrt(below * edge) : scene.own.room_bytes;
		TRY(probe(survey, scene, &point));
		levels->at[i].bandwidth = point.bandwidth;
		below = edge;
	}
	return NULL;
}

/* Only the first pool is swept. Each is tried alone, and beside writers in the same pool. */
static struct error *portrait(struct survey *survey, struct scene scene, const core_list *others)
{
	size_t levels = survey->gauge.result->levels.count;
	bool swept = scene.own.pool == survey->own_pools.at[0];
	struct scene stressed;

	scene.kind = scene.own.op == KPROFILER_OP_CHASE ? BENCH_LATENCY : BENCH_BANDWIDTH;
	stressed = scene;
	stressed.stress =
		survey_task(survey, &survey->spec.own, KPROFILER_OP_WRITE, scene.own.pool);
	stressed.others = others->at;
	stressed.other_count = others->count;
	TRY(measure_in_turns(survey, (struct scene[]){ scene, stressed }, others->count ? 2 : 1));
	if (swept && (scene.own.op == KPROFILER_OP_READ || scene.own.op == KPROFILER_OP_WRITE))
		return sustainable(survey, scene, others);
	if (!swept || scene.own.op != KPROFILER_OP_CHASE)
		return NULL;
	TRY(sweep(survey, scene));
	return read_levels(survey, scene, levels);
}

static struct error *run_one(struct survey *survey, struct scene scene, const core_list *others)
{
	switch (survey->spec.kind) {
	case BENCH_PORTRAIT:
		return portrait(survey, scene, others);
	case BENCH_SWEEP:
		return sweep(survey, scene);
	case BENCH_LADDER:
		return (survey->spec.pace_bytes_per_s < 0 ? load_curve : ladder)(survey, scene);
	case BENCH_SUSTAINABLE:
		return sustainable(survey, scene, others);
	default:
		return measure(survey, scene);
	}
}

static struct error *run_stressed(struct survey *survey, struct scene scene,
				  const core_list *others)
{
	const struct survey_spec *spec = &survey->spec;

	scene.others = others->at;
	scene.other_count = others->count;
	scene.pace_bytes_per_s = fmax(spec->pace_bytes_per_s, 0);
	vec_each(pool, &survey->stress_pools) {
		scene.stress =
			survey_task(survey, &spec->stress, __builtin_ctz(spec->stress.ops), *pool);
		TRY(run_one(survey, scene, others));
	}
	return NULL;
}

static struct error *run_on(struct survey *survey, const struct core *core)
{
	const struct survey_spec *spec = &survey->spec;
	core_list others AUTO_VEC = survey_others(survey, core);

	vec_each(pool, &survey->own_pools) {
		for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
			struct scene scene = { spec->kind, .core = core,
					       .own = survey_task(survey, &spec->own, op, *pool) };

			if (spec->own.ops >> op & 1)
				TRY((spec->stressed ? run_stressed : run_one)(survey, scene,
									      &others));
		}
	}
	return NULL;
}

struct error *scenes_run(struct survey *survey)
{
	struct error *error = doubts_prove_uncached(survey);

	vec_each(core, &survey->observed)
		error = error ?: run_on(survey, core);
	survey->gauge.result->head.complete = !error;
	doubts_warn(survey);
	return error;
}
