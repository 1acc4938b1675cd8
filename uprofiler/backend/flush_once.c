#include "backend/flush_once.h"

#include "arch/cold_job.h"

REMOTE_BLOB(cold, "uprofiler/backend/cold_job.payload.bin")

struct error *flush_once_load(struct flush_once *flush, struct trial *trial)
{
	return remote_load(&trial->run.tracee, trial->run.tid, cold_blob(),
			   cold_job_bytes(trial->footprint->pages.count), &flush->payload);
}

static struct error *run_job(const struct flush_once *flush, struct trial *trial,
			     const uint32_t *pages, size_t count, bool reads)
{
	AUTO_FREE struct cold_job *job = xcalloc(1, cold_job_bytes(count));
	struct run *run = &trial->run;

	*job = (struct cold_job){ page_bytes(), flush->method.line_bytes, flush->method.variant,
				  0 };
	for (size_t i = 0; i < count; i++) {
		uint32_t index = pages[i];

		if (index != SELECTION_GAP && trial->addresses[index])
			job->pages[job->count++] =
				trial->addresses[index] |
				(reads					      ? COLD_READ :
				 trial->footprint->pages.at[index].executable ? COLD_CODE :
										0);
	}
	TRY(tracee_write(&run->tracee, flush->payload.data, job, cold_job_bytes(job->count)));
	return remote_call(&run->tracee, run->tid, flush->payload);
}

struct error *flush_once_run(const struct flush_once *flush, struct trial *trial,
			     const uint32_t *pages, size_t count)
{
	return run_job(flush, trial, pages, count, false);
}

struct error *flush_once_read_others(const struct flush_once *flush, struct trial *trial,
				     const uint32_t *pages, size_t count)
{
	size_t all = trial->footprint->pages.count;
	AUTO_FREE uint32_t *others = xcalloc(all, sizeof(*others));

	for (size_t i = 0; i < all; i++)
		others[i] = i;
	for (size_t i = 0; i < count; i++)
		others[pages[i]] = SELECTION_GAP;
	return run_job(flush, trial, others, all, true);
}
