#include "commands/membench/measure.h"

#include <math.h>
#include <sys/param.h>

#include "arch/time_counter.h"
#include "commands/membench/slice_stats.h"
#include "stats/summary.h"
#include "util/clock.h"
#include "util/signals.h"

/* Warming up takes at most this many iterations over a buffer, and at most this long. */
#define WARM_ITERATIONS 3
#define MAX_WARM_NS (400 * NS_PER_MS)

/* The state of one point while it is being measured. */
struct point_state {
	struct measurement *measurement;
	const struct bench_point *point;
	struct engine_batch batch;
	struct slice_stats slice_stats;
	double huge_share; /* smallest fraction in huge pages among the observed workers */
};

struct error *measurement_init(struct measurement *measurement, const struct measurement_spec *spec,
			       const struct cpus *cpus, struct bench_result *result)
{
	struct time_counter counter = time_counter_calibrate();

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

static const struct core *core_of(const struct bench_point *point, size_t worker)
{
	return worker ? &point->others[worker - 1] : point->core;
}

static const struct task_spec *task_of(const struct bench_point *point, size_t worker)
{
	return worker && !point->lockstep ? &point->stress : &point->own;
}

static bool buffer_matches(const struct engine_memory *memory, const struct task_spec *task)
{
	return memory->pool == task->pool &&
	       memory->bytes == MAX(task->bytes, task->capacity_bytes) &&
	       memory->uncached == (task->caching == CACHING_UNCACHED);
}

/*
 * Frees the buffers that this point cannot use, if it needs a new one. A small pool may have space
 * only for this point's buffers.
 */
static void release_unneeded(const struct point_state *state)
{
	struct engine_memory *memories = state->measurement->memories;
	cpu_set_t needed;

	CPU_ZERO(&needed);
	for (size_t i = 0; i < state->batch.worker_count; i++) {
		int cpu = core_of(state->point, i)->cpu;

		if (buffer_matches(&memories[cpu], task_of(state->point, i)))
			CPU_SET(cpu, &needed);
	}
	if ((size_t)CPU_COUNT(&needed) == state->batch.worker_count)
		return;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (memories[cpu].pool && !CPU_ISSET(cpu, &needed))
			engine_memory_deinit(&memories[cpu]);
	}
}

/*
 * Allocates the buffer of @cpu, unless it has one. The allocation runs on that core, so that the
 * memory is local to it.
 */
static struct error *ensure_buffer(struct measurement *measurement, int cpu,
				   const struct task_spec *task)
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

static struct error *add_worker(struct point_state *state, size_t index)
{
	const struct bench_point *point = state->point;
	const struct task_spec *task = task_of(point, index);
	struct measurement *measurement = state->measurement;
	int cpu = core_of(point, index)->cpu;
	struct engine_worker *worker = &state->batch.workers[index];

	worker->memory = &measurement->memories[cpu];
	worker->spec = (struct kprofiler_lane){
		{ task->op, task->pattern, measurement->spec.vectors,
		  task->caching == CACHING_FLUSHED,
		  .bytes = task->bytes - task->bytes % access_unit_bytes(task->op),
		  .stride_bytes = task->stride_bytes },
		.cpu = cpu,
		.observed = task == &point->own,
	};
	/* The engine takes the pace in ticks per line, as a fixed-point number. */
	if (!worker->spec.observed && point->pace_bytes_per_s)
		worker->spec.pace = (uint64_t)ceil(
			ldexp((double)access_counted_bytes(task->op) * NS_PER_S /
				      point->pace_bytes_per_s / measurement->ns_per_tick,
			      KPROFILER_PACE_SHIFT));
	TRY(ensure_buffer(measurement, cpu, task));
	if (worker->spec.observed)
		state->huge_share = fmin(index ? state->huge_share : 1, worker->memory->huge_share);
	return NULL;
}

static struct error *run_batch(struct point_state *state, uint64_t slices)
{
	state->batch.slices = MIN(slices, KPROFILER_MAX_SLICES);
	memset(state->batch.disturbed, 0, sizeof(state->batch.disturbed));
	return signals_check() ?: state->measurement->engine->run(&state->batch);
}

/* Returns how many lines worker @index must access until the caches are in a steady state. */
static uint64_t lines_to_warm(const struct point_state *state, size_t index)
{
	const struct kprofiler_lane *worker = &state->batch.workers[index].spec;
	uint64_t cache_bytes = core_assumed_cache_bytes(core_of(state->point, index));

	/* A buffer far larger than the caches needs no warming after the first round. */
	if (state->slice_stats.slices && worker->access.bytes > 4 * cache_bytes)
		return 0;
	if (worker->pace || task_of(state->point, index)->caching != CACHING_CACHED)
		return 0;
	return MIN(WARM_ITERATIONS * worker->access.bytes, 2 * cache_bytes) / KPROFILER_LINE_BYTES;
}

static struct error *warm_up(struct point_state *state)
{
	const struct engine_batch *batch = &state->batch;
	AUTO_FREE uint64_t *lines = xcalloc(batch->worker_count, sizeof(*lines));
	bool warm = false;

	for (uint64_t slices = 0; !warm && slices * batch->slice_ns < MAX_WARM_NS;
	     slices += batch->slices) {
		TRY(run_batch(state, 2 + slices / 4));
		for (size_t i = 0; i < batch->slices * batch->worker_count; i++)
			lines[i % batch->worker_count] +=
				batch->tallies[i].lines + batch->tallies[i].untimed_lines;
		warm = true;
		for (size_t i = 0; i < batch->worker_count; i++)
			warm &= lines[i] >= lines_to_warm(state, i);
	}
	return NULL;
}

/* Sets whether the workers count perf events. They count none while they warm up. */
static void set_counting(struct point_state *state, bool counting)
{
	for (size_t i = 0; i < state->batch.worker_count; i++)
		state->batch.workers[i].events =
			counting ?
				(struct perf_counters){ .list = state->measurement->events.list } :
				(struct perf_counters){ 0 };
}

/* Warms up, and then measures until the point has @slices slices in total. */
static struct error *sample_until(struct point_state *state, uint64_t slices)
{
	struct slice_stats *slice_stats = &state->slice_stats;

	if (slice_stats->slices >= slices)
		return NULL;
	release_unneeded(state);
	for (size_t i = 0; i < state->batch.worker_count; i++)
		TRY(add_worker(state, i));
	set_counting(state, false);
	TRY(warm_up(state));
	set_counting(state, true);
	while (slice_stats->slices < slices) {
		TRY(run_batch(state, slices - slice_stats->slices));
		TRY(slice_stats_add(slice_stats, &state->batch));
	}
	if (slice_stats->disturbed_slices)
		warning_add(&state->measurement->result->head.warnings, "noisy",
			    "stop other work, choose idle cores, or use the kernel engine",
			    "other work preempted the benchmark so often that the result includes "
			    "disturbed slices");
	return NULL;
}

static char *pattern_name(const struct task_spec *task)
{
	if (task->pattern == KPROFILER_PATTERN_STRIDED)
		return xasprintf("strided:%llu", (unsigned long long)task->stride_bytes);
	return xstrdup(access_pattern_names[task->pattern]);
}

static void describe_stressors(const struct point_state *state, struct bench_record *record)
{
	const struct bench_point *point = state->point;
	const struct task_spec *stress = &point->stress;
	AUTO_FREE bool *chosen = xcalloc(state->batch.worker_count, sizeof(*chosen));

	record->stressors = (int64_t)point->other_count;
	record->stressor_op = xstrdup(access_op_names[stress->op]);
	record->stressor_pattern = pattern_name(stress);
	record->stressor_cache = xstrdup(access_caching_names[stress->caching]);
	record->stressor_pool = text_utf8(stress->pool->name);
	record->stressor_bytes =
		(double)(stress->bytes - stress->bytes % access_unit_bytes(stress->op));
	record->stressor_bytes_per_s = (struct estimate){ 0 };
	if (!point->other_count)
		return;
	record->pace_bytes_per_s = point->pace_bytes_per_s ?: NAN;
	memset(chosen + 1, true, point->other_count);
	record->stressor_bytes_per_s =
		slice_stats_bandwidth(&state->slice_stats, chosen, access_counted_bytes(stress->op))
			.median;
}

/*
 * Appends a record to the result. It covers all observed workers if @all is set, and otherwise
 * those whose core is of the same type as @first.
 */
static void add_point(const struct point_state *state, const struct core *first, bool all)
{
	const struct bench_point *point = state->point;
	const struct task_spec *own = &point->own;
	AUTO_FREE bool *chosen = xcalloc(state->batch.worker_count, sizeof(*chosen));
	bool alike = true;
	struct bench_record record = {
		.experiment = xstrdup(bench_kind_names[point->kind]),
		.op = xstrdup(access_op_names[own->op]),
		.pattern = xstrdup(access_pattern_names[own->pattern]),
		.cache = xstrdup(access_caching_names[own->caching]),
		.pool = text_utf8(own->pool->name),
		.cpu = first->cpu,
		.lockstep = point->lockstep,
		.size_bytes = (int64_t)state->batch.workers->spec.access.bytes,
		.stride_bytes = own->stride_bytes ? (double)own->stride_bytes : NAN,
		.huge_share = state->huge_share,
		.bandwidth = FIGURE_NONE,
		.latency = FIGURE_NONE,
		.samples = (int64_t)state->slice_stats.slices,
		.stressor_bytes = NAN,
		.pace_bytes_per_s = NAN,
		.stressor_bytes_per_s = { NAN, NAN, NAN },
	};

	for (size_t i = 0; i < state->batch.worker_count; i++) {
		const struct engine_worker *worker = &state->batch.workers[i];

		chosen[i] =
			worker->spec.observed && (all || cores_are_alike(core_of(point, i), first));
		if (all || chosen[i])
			slice_stats_describe_events(&state->slice_stats, i,
						    &state->measurement->events,
						    (int)worker->spec.cpu, &record);
		if (!chosen[i])
			continue;
		record.cores++;
		alike &= cores_are_alike(core_of(point, i), first);
	}
	record.core_type = alike ? xstrdup(first->type.text) : NULL;
	if (own->op == KPROFILER_OP_CHASE)
		record.latency = slice_stats_latency(&state->slice_stats, chosen);
	else
		record.bandwidth = slice_stats_bandwidth(&state->slice_stats, chosen,
							 access_counted_bytes(own->op));
	if (point->stress.pool && !point->lockstep)
		describe_stressors(state, &record);
	vec_append(&state->measurement->result->points, record);
}

/* Appends the point's record, after one for each core type if mixed cores ran in lockstep. */
static void add_points(const struct point_state *state)
{
	VEC(const struct core *) types AUTO_VEC = { 0 };

	for (size_t i = 0; state->point->lockstep && i < state->batch.worker_count; i++) {
		bool known = false;

		vec_each(type, &types)
			known |= cores_are_alike(*type, core_of(state->point, i));
		if (!known)
			vec_push(&types, core_of(state->point, i));
	}
	for (size_t i = 0; types.count > 1 && i < types.count; i++)
		add_point(state, types.at[i], false);
	add_point(state, state->point->core, true);
}

typedef VEC(struct point_state) point_state_list;

static void point_states_deinit(point_state_list *states)
{
	vec_each(state, states) {
		for (size_t i = 0; i < state->batch.worker_count; i++)
			perf_counters_close(&state->batch.workers[i].events);
		free(state->batch.workers);
		slice_stats_deinit(&state->slice_stats);
	}
	vec_free(states);
}

struct error *measurement_run(struct measurement *measurement, const struct bench_point *points,
			      size_t count)
{
	AUTO_FREE struct kprofiler_tally *tallies =
		xcalloc((size_t)CPU_SETSIZE * KPROFILER_MAX_SLICES, sizeof(*tallies));
	CLEANUP(point_states_deinit) point_state_list states = { 0 };
	uint64_t rounds = count > 1 ? SUMMARY_BATCHES : 1;
	struct error *error = NULL;

	for (const struct bench_point *point = points; point < points + count; point++) {
		size_t workers = 1 + point->other_count;

		vec_push(&states, measurement, point,
			 .batch = { xcalloc(workers, sizeof(struct engine_worker)), workers,
				    .slice_ns = measurement->spec.slice_ns,
				    .slice_ticks = (uint64_t)((double)measurement->spec.slice_ns /
							      measurement->ns_per_tick),
				    .tallies = tallies });
		slice_stats_init(&states.at[states.count - 1].slice_stats, workers,
				 measurement->events.list.count, point->samples,
				 measurement->ns_per_tick);
	}
	for (uint64_t round = 1; round <= rounds; round++) {
		vec_each(state, &states)
			error = error ?:
					sample_until(state, round * state->point->samples / rounds);
	}
	vec_each(state, &states) {
		if (state->slice_stats.slices)
			add_points(state);
	}
	return error;
}
