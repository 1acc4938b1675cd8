#include "trial/prefault.h"

/* Beyond this size, only one line of each page is read, since the whole fits in no cache. */
#define MAX_WARMED_BYTES (64 << 20)

REMOTE_BLOB(prefault, "uprofiler/trial/prefault_job.payload.bin")

void prefault_add(struct prefault_list *prefault, remote_addr page, enum prefault_op op)
{
	struct prefault_step *last =
		prefault->steps.count ? &prefault->steps.at[prefault->steps.count - 1] : NULL;

	prefault->pages++;
	prefault->written_pages += op == PREFAULT_WRITE;
	if (last && last->end == page && last->op == op)
		last->end += page_bytes();
	else
		vec_push(&prefault->steps, page, page + page_bytes(), op);
}

struct error *prefault_run(struct prefault_list *prefault, struct run *run)
{
	bool warm_all = prefault->pages * page_bytes() <= MAX_WARMED_BYTES;
	struct prefault_job job = { page_bytes(), warm_all ? 64 : page_bytes(),
				    .count = prefault->steps.count };
	size_t steps_bytes = prefault->steps.count * sizeof(struct prefault_step);
	size_t job_bytes = page_ceil(sizeof(job) + steps_bytes);
	struct payload *payload = &prefault->payload;
	struct tracee *tracee = &run->tracee;

	if (!prefault->pages)
		return NULL;
	TRY(remote_load(tracee, run->tid, prefault_blob(),
			job_bytes + (prefault->saves ? prefault->written_pages * page_bytes() : 0),
			payload));
	job.backup = prefault->saves ? payload->data + job_bytes : 0;
	TRY(tracee_write(tracee, payload->data, &job, sizeof(job)));
	TRY(tracee_write(tracee, payload->data + sizeof(job), prefault->steps.at, steps_bytes));
	return prefault_repeat(prefault, run);
}

struct error *prefault_repeat(const struct prefault_list *prefault, struct run *run)
{
	return prefault->pages ? remote_call(&run->tracee, run->tid, prefault->payload) : NULL;
}

void prefault_deinit(struct prefault_list *prefault)
{
	vec_free(&prefault->steps);
}
