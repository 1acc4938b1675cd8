/*
 * The cold back end evicts the selected pages once, just before the call, as a preemption or a
 * neighbor would between two periods. The target's own thread does it, so one core is enough.
 */
#include "backend/backend.h"
#include "backend/cold_job.h"

REMOTE_BLOB(cold, "uprofiler/backend/cold_job.payload.bin")

struct cold {
	struct backend base;
	struct flush_method flush;
	struct payload payload; /* in the current trial's process */
};

static struct error *cold_open(UNUSED const struct target *target, struct backend **backend)
{
	struct cold *cold = xcalloc(1, sizeof(*cold));

	cold->base.ops = &cold_ops;
	cold->flush = arch_flush_method();
	*backend = &cold->base;
	return NULL;
}

static void cold_close(struct backend *backend)
{
	free(backend);
}

static size_t job_bytes(size_t pages)
{
	return sizeof(struct cold_job) + pages * sizeof(uint64_t);
}

/*
 * Evicts the selected pages that are mapped. A trial without any runs the payload too, so that the
 * payload's own effect on the caches is the same in all trials.
 */
static struct error *evict_selection(void *context, struct trial *trial)
{
	struct cold *cold = context;
	const struct selection *selection = cold->base.selection;
	AUTO_FREE struct cold_job *job = xcalloc(1, job_bytes(selection->count));
	struct run *run = &trial->run;

	*job = (struct cold_job){ page_bytes(), cold->flush.line_bytes, cold->flush.variant, 0 };
	for (size_t i = 0; i < selection->count; i++) {
		uint32_t index = selection->pages[i];

		if (index != SELECTION_GAP && trial->addresses[index])
			job->pages[job->count++] =
				trial->addresses[index] |
				(trial->footprint->pages.at[index].executable ? COLD_CODE : 0);
	}
	TRY(tracee_write(&run->tracee, cold->payload.data, job, job_bytes(job->count)));
	return remote_call(&run->tracee, run->tid, cold->payload);
}

static struct error *cold_apply(void *context, struct trial *trial)
{
	struct cold *cold = context;

	if (!trial->repeated)
		TRY(remote_load(&trial->run.tracee, trial->run.tid, cold_blob(),
				job_bytes(trial->footprint->pages.count), &cold->payload));
	return evict_selection(cold, trial);
}

const struct backend_ops cold_ops = {
	.name = "cold",
	.default_mode = MODE_DROP,
	.evicts_once = true,
	.open = cold_open,
	.close = cold_close,
	.policy = {
		.apply = cold_apply,
		.next_call = evict_selection,
		.allows_rewinding = true,
		/* A pointer chase that the cache served becomes one through memory. */
		.max_slowdown = 100,
	},
};
