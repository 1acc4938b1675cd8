/* A pinned thread for each lane. Other work can take its core, and those slices are marked. */
#include <sys/resource.h>

#include "commands/membench/engine.h"
#include "kprofiler/shared/slice.h"
#include "platform/cpus.h"
#include "util/signals.h"

/* A thread that is late comes in the end. */
#define PATIENCE_TICKS (1ULL << 46)
#define PREPARE_LINES 65536

struct worker {
	struct engine_batch *batch;
	struct slice *slices;
	size_t lane;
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

static void spoil_all(const struct engine_batch *batch, struct slice *slices)
{
	for (uint32_t i = 0; i < batch->slices; i++)
		slice_spoil(&slices[i]);
}

static struct error *run_lane(struct worker *worker)
{
	struct engine_batch *batch = worker->batch;
	struct engine_lane *lane = &batch->lanes[worker->lane];
	struct walk *walk = &lane->memory->walk;

	if (!walk_is_for(walk, &lane->spec.access))
		walk_init(walk, lane->memory->buffer.start, &lane->spec.access);
	while (!walk_prepare(walk, PREPARE_LINES))
		TRY(signals_check());
	TRY(events_open_on(&lane->events, 0, -1));
	events_enable(&lane->events, true);
	for (uint32_t i = 0; i < batch->slices; i++) {
		long switches = count_switches();

		TRY(signals_check());
		if (!slice_meet(&worker->slices[i]))
			break;
		batch->tallies[i * batch->lane_count + worker->lane] =
			slice_run(&worker->slices[i], &lane->spec, walk);
		worker->disturbed[i] = count_switches() != switches;
		if (walk->broken)
			return engine_lost_chain();
	}
	events_enable(&lane->events, false);
	return NULL;
}

static void *work(void *context)
{
	struct worker *worker = context;

	worker->error = run_lane(worker);
	if (worker->error)
		spoil_all(worker->batch, worker->slices);
	return NULL;
}

static struct error *user_run(struct engine_batch *batch)
{
	AUTO_FREE struct worker *workers = xcalloc(batch->lane_count, sizeof(*workers));
	struct slice slices[KPROFILER_MAX_SLICES];
	struct error *error = NULL;
	size_t started = 0;
	int observers = 0;

	for (size_t i = 0; i < batch->lane_count; i++)
		observers += (int)batch->lanes[i].spec.observed;
	for (uint32_t i = 0; i < batch->slices; i++)
		slice_init(&slices[i], (int)batch->lane_count, observers, batch->slice_ticks,
			   PATIENCE_TICKS);
	for (; started < batch->lane_count && !error; started += !error) {
		workers[started] = (struct worker){ batch, slices, .lane = started };
		error = cpus_start_thread(&workers[started].thread,
					  (int)batch->lanes[started].spec.cpu, work,
					  &workers[started]);
	}
	if (error)
		spoil_all(batch, slices);
	for (struct worker *worker = workers; worker < workers + started; worker++) {
		pthread_join(worker->thread, NULL);
		for (uint32_t i = 0; i < batch->slices; i++)
			batch->disturbed[i] |= worker->disturbed[i];
		if (error)
			error_free(worker->error);
		else
			error = worker->error;
	}
	return error;
}

const struct engine engine_user = { "user", user_map, user_run };
