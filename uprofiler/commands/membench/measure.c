#include "commands/membench/measure.h"

#include <math.h>
#include <sys/param.h>

#include "arch/counter.h"
#include "commands/membench/slice_stats.h"
#include "stats/summary.h"
#include "util/clock.h"
#include "util/signals.h"

#define WARM_ITERATIONS 3
#define MAX_WARM_NS (400 * NS_PER_MS)

/* One scene on its way through the engine. */
struct take {
	struct measurement *measurement;
	const struct bench_point *bench_point;
	struct engine_batch batch;
	struct readings readings;
	double huge_share; /* the least of the observed lanes */
};

struct error *measurement_init(struct measurement *measurement, const struct measurement_spec *spec,
			       const struct cpus *cpus, struct bench_result *result)
{
	struct counter counter = counter_calibrate();

	*measurement = (struct measurement){
		*spec, .cpus = cpus, .result = result, .ns_per_tick = counter.ns_per_tick,
		.memories = xcalloc(CPU_SETSIZE, sizeof(*measurement->memories))
	};
	machine_record_init(&result->head.machine, counter.resolution_ns);
	TRY(engine_choose(spec->engine, &measurement->engine));
	return perf_counters_init(&measurement->events, spec->events);
}

void measurement_deinit(struct measurement *measurement)
{
	for (int cpu = 0; measurement->memories && cpu < CPU_SETSIZE; cpu++)
		engine_memory_deinit(&measurement->memories[cpu]);
	free(measurement->memories);
	perf_counters_deinit(&measurement->events);
	*measurement = (struct measurement){ 0 };
}

static const struct core *core_of(const struct bench_point *bench_point, size_t worker)
{
	return worker ? &bench_point->others[worker - 1] : bench_point->core;
}

static const struct task_spec *task_of(const struct bench_point *bench_point, size_t worker)
{
	return worker && !bench_point->lockstep ? &bench_point->stress : &bench_point->own;
}

static bool serves(const struct engine_memory *memory, const struct task_spec *task)
{
	return memory->pool == task->pool &&
	       memory->bytes == MAX(task->bytes, task->capacity_bytes) &&
	       memory->uncached == (task->caching == CACHING_UNCACHED);
}

/* A small pool may have room only for the buffers of this scene, so others go before one is made.
 */
static void release_unneeded(const struct take *take)
{
	struct engine_memory *memories = take->measurement->memories;
	cpu_set_t needed;

	CPU_ZERO(&needed);
	for (size_t i = 0; i < take->batch.worker_count; i++) {
		int cpu = core_of(take->bench_point, i)->cpu;

		if (serves(&memories[cpu], task_of(take->bench_point, i)))
			CPU_SET(cpu, &needed);
	}
	if ((size_t)CPU_COUNT(&needed) == take->batch.worker_count)
		return;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (memories[cpu].pool && !CPU_ISSET(cpu, &needed))
			engine_memory_deinit(&memories[cpu]);
	}
}

static struct error *furnish(struct measurement *measurement, int cpu, const struct task_spec *task)
{
	struct engine_memory *memory = &measurement->memories[cpu];

	if (memory->pool)
		return NULL;
	*memory = (struct engine_memory){ task->pool, MAX(task->bytes, task->capacity_bytes),
					  task->caching == CACHING_UNCACHED, .fd = -1 };
	cpus_pin(0, cpu);

	struct error *error = measurement->engine->map(memory) ?: signals_check();

	sched_setaffinity(0, sizeof(measurement->cpus->inherited), &measurement->cpus->inherited);
	if (error)
		engine_memory_deinit(memory);
	return error;
}

static struct error *add_worker(struct take *take, size_t index)
{
	const struct bench_point *bench_point = take->bench_point;
	const struct task_spec *task = task_of(bench_point, index);
	struct measurement *measurement = take->measurement;
	int cpu = core_of(bench_point, index)->cpu;
	struct engine_worker *worker = &take->batch.workers[index];

	worker->memory = &measurement->memories[cpu];
	worker->spec = (struct kprofiler_lane){
		{ task->op, task->pattern, measurement->spec.vectors,
		  task->caching == CACHING_FLUSHED,
		  .bytes = task->bytes - task->bytes % access_unit_bytes(task->op),
		  .stride_bytes = task->stride_bytes },
		.cpu = cpu,
		.observed = task == &bench_point->own,
	};
	if (!worker->spec.observed && bench_point->pace_bytes_per_s)
		worker->spec.pace = (uint64_t)ceil(
			ldexp((double)access_counted_bytes(task->op) * NS_PER_S /
				      bench_point->pace_bytes_per_s / measurement->ns_per_tick,
			      KPROFILER_PACE_SHIFT));
	TRY(furnish(measurement, cpu, task));
	if (worker->spec.observed)
		take->huge_share = fmin(index ? take->huge_share : 1, worker->memory->huge_share);
	return NULL;
}

static struct error *run_batch(struct take *take, uint64_t slices)
{
	take->batch.slices = MIN(slices, KPROFILER_MAX_SLICES);
	memset(take->batch.disturbed, 0, sizeof(take->batch.disturbed));
	return signals_check() ?: take->measurement->engine->run(&take->batch);
}

/* Until the caches hold what they will hold for good. */
static uint64_t lines_to_warm(const struct take *take, size_t index)
{
	const struct kprofiler_lane *worker = &take->batch.workers[index].spec;
	uint64_t cache_bytes = core_assumed_cache_bytes(core_of(take->bench_point, index));

	/* After the first round, a buffer far beyond the caches has nothing to win back. */
	if (take->readings.slices && worker->access.bytes > 4 * cache_bytes)
		return 0;
	if (worker->pace || task_of(take->bench_point, index)->caching != CACHING_CACHED)
		return 0;
	return MIN(WARM_ITERATIONS * worker->access.bytes, 2 * cache_bytes) / KPROFILER_LINE_BYTES;
}

static struct error *warm_up(struct take *take)
{
	const struct engine_batch *batch = &take->batch;
	AUTO_FREE uint64_t *lines = xcalloc(batch->worker_count, sizeof(*lines));
	bool warm = false;

	for (uint64_t slices = 0; !warm && slices * batch->slice_ns < MAX_WARM_NS;
	     slices += batch->slices) {
		TRY(run_batch(take, 2 + slices / 4));
		for (size_t i = 0; i < batch->slices * batch->worker_count; i++)
			lines[i % batch->worker_count] +=
				batch->tallies[i].lines + batch->tallies[i].untimed_lines;
		warm = true;
		for (size_t i = 0; i < batch->worker_count; i++)
			warm &= lines[i] >= lines_to_warm(take, i);
	}
	return NULL;
}

static void lend_events(struct take *take, bool lent)
{
	for (size_t i = 0; i < take->batch.worker_count; i++)
		take->batch.workers[i].events =
			lent ? (struct perf_counters){ .list = take->measurement->events.list } :
			       (struct perf_counters){ 0 };
}

/* Until the take has @slices. */
static struct error *sample(struct take *take, uint64_t slices)
{
	struct readings *readings = &take->readings;

	if (readings->slices >= slices)
		return NULL;
	release_unneeded(take);
	for (size_t i = 0; i < take->batch.worker_count; i++)
		TRY(add_worker(take, i));
	lend_events(take, false);
	TRY(warm_up(take));
	lend_events(take, true);
	while (readings->slices < slices) {
		TRY(run_batch(take, slices - readings->slices));
		TRY(readings_add(readings, &take->batch));
	}
	if (readings->disturbed_slices)
		warning_add(
			&take->measurement->result->head.warnings, "noisy",
			"stop other work, choose idle cores, or use the kernel engine",
			"other work took the cores so often that disturbed slices had to count");
	return NULL;
}

static char *pattern_name(const struct task_spec *task)
{
	if (task->pattern == KPROFILER_PATTERN_STRIDED)
		return xasprintf("strided:%llu", (unsigned long long)task->stride_bytes);
	return xstrdup(access_pattern_names[task->pattern]);
}

static void describe_stressors(const struct take *take, struct bench_record *point)
{
	const struct bench_point *bench_point = take->bench_point;
	const struct task_spec *stress = &bench_point->stress;
	AUTO_FREE bool *chosen = xcalloc(take->batch.worker_count, sizeof(*chosen));

	point->stressors = (int64_t)bench_point->other_count;
	point->stressor_op = xstrdup(access_op_names[stress->op]);
	point->stressor_pattern = pattern_name(stress);
	point->stressor_cache = xstrdup(access_caching_names[stress->caching]);
	point->stressor_pool = text_utf8(stress->pool->name);
	point->stressor_bytes =
		(double)(stress->bytes - stress->bytes % access_unit_bytes(stress->op));
	point->stressor_bytes_per_s = (struct estimate){ 0 };
	if (!bench_point->other_count)
		return;
	point->pace_bytes_per_s = bench_point->pace_bytes_per_s ?: NAN;
	memset(chosen + 1, true, bench_point->other_count);
	point->stressor_bytes_per_s =
		readings_bandwidth(&take->readings, chosen, access_counted_bytes(stress->op))
			.median;
}

/* For @all observed lanes, or only those on cores that are like the @first. */
static void add_point(const struct take *take, const struct core *first, bool all)
{
	const struct bench_point *bench_point = take->bench_point;
	const struct task_spec *own = &bench_point->own;
	AUTO_FREE bool *chosen = xcalloc(take->batch.worker_count, sizeof(*chosen));
	bool alike = true;
	struct bench_record point = {
		.experiment = xstrdup(bench_kind_names[bench_point->kind]),
		.op = xstrdup(access_op_names[own->op]),
		.pattern = xstrdup(access_pattern_names[own->pattern]),
		.cache = xstrdup(access_caching_names[own->caching]),
		.pool = text_utf8(own->pool->name),
		.cpu = first->cpu,
		.lockstep = bench_point->lockstep,
		.size_bytes = (int64_t)take->batch.workers->spec.access.bytes,
		.stride_bytes = own->stride_bytes ? (double)own->stride_bytes : NAN,
		.huge_share = take->huge_share,
		.bandwidth = FIGURE_NONE,
		.latency = FIGURE_NONE,
		.samples = (int64_t)take->readings.slices,
		.stressor_bytes = NAN,
		.pace_bytes_per_s = NAN,
		.stressor_bytes_per_s = { NAN, NAN, NAN },
	};

	for (size_t i = 0; i < take->batch.worker_count; i++) {
		const struct engine_worker *worker = &take->batch.workers[i];

		chosen[i] = worker->spec.observed &&
			    (all || cores_are_alike(core_of(bench_point, i), first));
		if (all || chosen[i])
			readings_describe_events(&take->readings, i, &take->measurement->events,
						 (int)worker->spec.cpu, &point);
		if (!chosen[i])
			continue;
		point.cores++;
		alike &= cores_are_alike(core_of(bench_point, i), first);
	}
	point.core_type = alike ? xstrdup(first->type.text) : NULL;
	if (own->op == KPROFILER_OP_CHASE)
		point.latency = readings_latency(&take->readings, chosen);
	else
		point.bandwidth =
			readings_bandwidth(&take->readings, chosen, access_counted_bytes(own->op));
	if (bench_point->stress.pool && !bench_point->lockstep)
		describe_stressors(take, &point);
	vec_append(&take->measurement->result->points, point);
}

static void add_points(const struct take *take)
{
	VEC(const struct core *) types AUTO_VEC = { 0 };

	for (size_t i = 0; take->bench_point->lockstep && i < take->batch.worker_count; i++) {
		bool known = false;

		vec_each(type, &types)
			known |= cores_are_alike(*type, core_of(take->bench_point, i));
		if (!known)
			vec_push(&types, core_of(take->bench_point, i));
	}
	for (size_t i = 0; types.count > 1 && i < types.count; i++)
		add_point(take, types.at[i], false);
	add_point(take, take->bench_point->core, true);
}

typedef VEC(struct take) take_list;

static void takes_deinit(take_list *takes)
{
	vec_each(take, takes) {
		for (size_t i = 0; i < take->batch.worker_count; i++)
			perf_counters_close(&take->batch.workers[i].events);
		free(take->batch.workers);
		readings_deinit(&take->readings);
	}
	vec_free(takes);
}

struct error *measurement_run(struct measurement *measurement, const struct bench_point *scenes,
			      size_t count)
{
	AUTO_FREE struct kprofiler_tally *tallies =
		xcalloc((size_t)CPU_SETSIZE * KPROFILER_MAX_SLICES, sizeof(*tallies));
	CLEANUP(takes_deinit) take_list takes = { 0 };
	uint64_t rounds = count > 1 ? SUMMARY_BATCHES : 1;
	struct error *error = NULL;

	for (const struct bench_point *bench_point = scenes; bench_point < scenes + count;
	     bench_point++) {
		size_t workers = 1 + bench_point->other_count;

		vec_push(&takes, measurement, bench_point,
			 .batch = { xcalloc(workers, sizeof(struct engine_worker)), workers,
				    .slice_ns = measurement->spec.slice_ns,
				    .slice_ticks = (uint64_t)((double)measurement->spec.slice_ns /
							      measurement->ns_per_tick),
				    .tallies = tallies });
		readings_init(&takes.at[takes.count - 1].readings, workers,
			      measurement->events.list.count, bench_point->samples,
			      measurement->ns_per_tick);
	}
	for (uint64_t round = 1; round <= rounds; round++) {
		vec_each(take, &takes)
			error = error ?: sample(take, round * take->bench_point->samples / rounds);
	}
	vec_each(take, &takes) {
		if (take->readings.slices)
			add_points(take);
	}
	return error;
}
