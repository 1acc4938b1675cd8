/*
 * The user engine. Each worker is a pinned thread. Other work can preempt it, and such slices are
 * marked as disturbed.
 */
#include <sys/resource.h>

#include "commands/membench/engine.h"
#include "kprofiler/shared/slice.h"
#include "platform/cpus.h"
#include "util/signals.h"

/* The timeout at a barrier is practically infinite, because a late thread always arrives. */
#define TIMEOUT_TICKS (1ULL << 46)
/* How many lines of a buffer are initialized between two checks for Ctrl-C. */
#define PREPARE_LINES 65536

struct worker_thread {
	struct engine_batch *batch;
	struct slice *slices;
	size_t worker;
	pthread_t thread;
	bool disturbed[KPROFILER_MAX_SLICES];
	struct error *error;
};

static struct error *user_map(struct engine_memory *memory)
{
	TRY(memory->pool->ops->map(memory->pool, memory->bytes, &memory->buffer));
	memory->huge_share = buffer_huge_share(&memory->buffer);
	return NULL;
}

static long count_switches(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw + usage.ru_nvcsw;
}

/* Invalidates all slices, so that no thread waits at a barrier for one that has failed. */
static void invalidate_slices(const struct engine_batch *batch, struct slice *slices)
{
	for (uint32_t i = 0; i < batch->slices; i++)
		slice_invalidate(&slices[i]);
}

static struct error *run_worker(struct worker_thread *thread)
{
	struct engine_batch *batch = thread->batch;
	struct engine_worker *worker = &batch->workers[thread->worker];
	struct walk *walk = &worker->memory->walk;

	if (!walk_is_for(walk, &worker->spec.access))
		walk_init(walk, worker->memory->buffer.start, &worker->spec.access);
	while (!walk_prepare(walk, PREPARE_LINES))
		TRY(signals_check());
	TRY(perf_counters_open_on(&worker->events, 0, -1));
	perf_counters_enable(&worker->events, true);
	for (uint32_t i = 0; i < batch->slices; i++) {
		long switches = count_switches();

		TRY(signals_check());
		if (!slice_barrier(&thread->slices[i]))
			break;
		batch->tallies[i * batch->worker_count + thread->worker] =
			slice_run(&thread->slices[i], &worker->spec, walk);
		thread->disturbed[i] = count_switches() != switches;
		if (walk->broken)
			return engine_corrupt_chase();
	}
	perf_counters_enable(&worker->events, false);
	return NULL;
}

static void *worker_main(void *context)
{
	struct worker_thread *thread = context;

	thread->error = run_worker(thread);
	if (thread->error)
		invalidate_slices(thread->batch, thread->slices);
	return NULL;
}

static struct error *user_run(struct engine_batch *batch)
{
	AUTO_FREE struct worker_thread *threads = xcalloc(batch->worker_count, sizeof(*threads));
	struct slice slices[KPROFILER_MAX_SLICES];
	struct error *error = NULL;
	size_t started = 0;
	int observers = 0;

	for (size_t i = 0; i < batch->worker_count; i++)
		observers += (int)batch->workers[i].spec.observed;
	for (uint32_t i = 0; i < batch->slices; i++)
		slice_init(&slices[i], (int)batch->worker_count, observers, batch->slice_ticks,
			   TIMEOUT_TICKS);
	for (; started < batch->worker_count && !error; started += !error) {
		threads[started] = (struct worker_thread){ batch, slices, .worker = started };
		error = cpus_start_thread(&threads[started].thread,
					  (int)batch->workers[started].spec.cpu, worker_main,
					  &threads[started]);
	}
	if (error)
		invalidate_slices(batch, slices);
	for (struct worker_thread *thread = threads; thread < threads + started; thread++) {
		pthread_join(thread->thread, NULL);
		for (uint32_t i = 0; i < batch->slices; i++)
			batch->disturbed[i] |= thread->disturbed[i];
		if (error)
			error_free(thread->error);
		else
			error = thread->error;
	}
	return error;
}

const struct engine engine_user = { .name = "user", .map = user_map, .run = user_run };
