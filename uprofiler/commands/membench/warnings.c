#include "commands/membench/warnings.h"

#include <math.h>

#include "arch/flush_check.h"

/* The buffer size and the slices of the short chase that checks that memory is uncached. */
#define CHECK_BYTES 4096
#define CHECK_SAMPLES 9
/* Warn if a level ends at less than its cache's reported size divided by this factor. */
#define LEVEL_TOLERANCE 2.0
/* Warn if the stressors miss their pace by more than this fraction. */
#define PACE_TOLERANCE 0.1
/* With fewer bytes than this in a slice, a missed pace is blamed on the slice's length. */
#define FEW_PACED_BYTES 2048
/* The stride at which an RK3588 is slowest. A sweep that stops below it gets a warning. */
#define SLOWEST_KNOWN_STRIDE_BYTES (256U << 10)

/*
 * Measures the latency of a small chase in @pool. It empties the result's list of points, so it
 * must run before the experiment.
 */
static struct error *time_small_chase(struct bench_run *run, struct pool *pool,
				      enum caching caching, double *ns)
{
	bench_list *points = &run->measurement.result->points;
	struct bench_point point = { BENCH_LATENCY,
				     .core = run->observed.at,
				     { KPROFILER_OP_CHASE, KPROFILER_PATTERN_RANDOM, caching, pool,
				       .bytes = CHECK_BYTES },
				     .samples = CHECK_SAMPLES };
	struct error *error = measurement_run(&run->measurement, &point, 1);

	if (points->count)
		*ns = points->at->latency.median.value;
	bench_list_deinit(points);
	return error;
}

static struct error *check_side_uncached(struct bench_run *run, const struct side_spec *side,
					 const pool_list *pools, struct pool *ordinary)
{
	double cached_ns = 0, uncached_ns = 0;

	for (size_t i = 0; side->caching == CACHING_UNCACHED && i < pools->count; i++) {
		TRY(time_small_chase(run, ordinary, CACHING_CACHED, &cached_ns));
		TRY(time_small_chase(run, pools->at[i], CACHING_UNCACHED, &uncached_ns));
		/* An emulator has no caches, so uncached memory is no slower there. */
		if (uncached_ns < CACHE_MIN_PENALTY * cached_ns &&
		    !run->measurement.result->head.machine.emulated)
			return error_new(
				STATUS_MACHINE,
				"a hypervisor can override the attribute; use --cache flushed",
				"the pool %s stays cached: a load takes %.1f ns, and %.1f ns from "
				"the L1 cache",
				pools->at[i]->name, uncached_ns, cached_ns);
	}
	return NULL;
}

struct error *membench_check_uncached(struct bench_run *run)
{
	struct pool *ordinary = NULL;

	TRY(pool_open("default", &ordinary));
	/* Keep the pool open, since the measurement may still hold a buffer from it. */
	vec_push(&run->opened, ordinary);
	vec_push(&run->default_bytes, CHECK_BYTES);
	TRY(check_side_uncached(run, &run->spec.own, &run->own_pools, ordinary));
	return check_side_uncached(run, &run->spec.stress, &run->stress_pools, ordinary);
}

/*
 * Warns if a buffer of @bytes in the pool @name is small enough for a cache to serve it. An
 * explicit size in ordinary or colored memory gets no warning, except in the sustainable
 * experiment, because the user may mean to measure a cache.
 */
static void warn_of_fit(const struct bench_run *run, const struct bench_record *point,
			const struct side_spec *side, const char *name, double bytes)
{
	struct core core = core_read(CORES_DEVICES, (int)point->cpu);
	bool wants_memory = !side->bytes || run->spec.kind == BENCH_SUSTAINABLE;

	vec_each(pool, &run->opened)
		wants_memory |= strcmp((*pool)->name, name) == 0 && (*pool)->is_own_memory;
	if (wants_memory && side->caching == CACHING_CACHED &&
	    bytes < 2 * (double)core_assumed_cache_bytes(&core))
		warning_add(&run->measurement.result->head.warnings, "fits_cache",
			    side == &run->spec.own ?
				    "use a larger size, or --cache flushed or uncached" :
				    "give the stressors a larger size, or --interfere-cache "
				    "flushed or uncached",
			    "a buffer of %s in %s is so small that a cache may serve it, and not "
			    "the pool",
			    text_size(bytes).text, name);
}

static void warn_of_point(const struct bench_run *run, const struct bench_record *point)
{
	struct bench_result *result = run->measurement.result;
	enum bench_kind kind = bench_kind_of(result, point);
	double pace = point->stressor_bytes_per_s.value / fmax((double)point->stressors, 1);

	if (point->stressors && run->spec.stressed)
		warn_of_fit(run, point, &run->spec.stress, point->stressor_pool,
			    point->stressor_bytes);
	if (kind != BENCH_SWEEP)
		warn_of_fit(run, point, &run->spec.own, point->pool, (double)point->size_bytes);
	if (kind != BENCH_LOAD && fabs(pace / point->pace_bytes_per_s - 1) > PACE_TOLERANCE)
		warning_add(&result->head.warnings, "pace_missed",
			    pace * result->slice_ns < FEW_PACED_BYTES * 1e9 ?
				    "at this pace, too few accesses fit into a slice; give a "
				    "longer --slice" :
				    "give a lower --pace",
			    "the stressors reached %s each, and not %s", text_rate(pace).text,
			    text_rate(point->pace_bytes_per_s).text);
	if (text_starts_with(point->op, "prefetch"))
		warning_add(&result->head.warnings, "prefetch",
			    "compare with read, or count misses with --events",
			    "a processor may drop prefetches, so these figures are upper bounds");
}

static void warn_of_level(struct bench_result *result, const struct bench_record *level)
{
	if (level->size_bytes && !result->head.machine.emulated &&
	    (double)level->size_bytes * LEVEL_TOLERANCE < level->reported_bytes)
		warning_add(&result->head.warnings, "level_smaller",
			    "other work, other virtual machines or cache colors take the rest, or "
			    "the TLB's reach ends first",
			    "the level %s ends at %s, but the kernel lists a cache of %s",
			    level->level, text_size((double)level->size_bytes).text,
			    text_size(level->reported_bytes).text);
}

void membench_add_warnings(const struct bench_run *run)
{
	struct bench_result *result = run->measurement.result;

	machine_record_warn(&result->head.machine, &result->head.warnings);
	if (run->spec.kind == BENCH_SUSTAINABLE && run->spec.own.stride_bytes &&
	    run->spec.own.stride_bytes < SLOWEST_KNOWN_STRIDE_BYTES)
		warning_add(&result->head.warnings, "short_strides",
			    "leave --stride out before you set a budget",
			    "larger strides than those tried may be slower still");
	vec_each(point, &result->points)
		warn_of_point(run, point);
	vec_each(level, &result->levels)
		warn_of_level(result, level);
	vec_each(event, &run->measurement.events.list) {
		if (event->multiplexed)
			warning_add(&result->head.warnings, "multiplexed",
				    "count fewer events at a time",
				    "\"%s\" shared a counter, so its counts are estimates",
				    event->name);
		if (!event->counted && result->points.count)
			warning_add(&result->head.warnings, "never_counted",
				    "the loops may not cause it, or this machine may not count it",
				    "\"%s\" counted nothing", event->name);
	}
}
