#include "trial/prefault.h"

/* More than this fits in no cache, so reading every line of it would only cost time. */
#define MAX_WARMED_BYTES (64 << 20)

REMOTE_BLOB(prepare, "uprofiler/trial/prefault_job.payload.bin")

void prefault_add(struct prefault_list *batch, remote_addr page, enum prefault_op op)
{
	struct prefault_step *last =
		batch->steps.count ? &batch->steps.at[batch->steps.count - 1] : NULL;

	batch->pages++;
	batch->written_pages += op == PREPARE_WRITE;
	if (last && last->end == page && last->op == op)
		last->end += page_bytes();
	else
		vec_push(&batch->steps, page, page + page_bytes(), op);
}

struct error *prefault_run(struct prefault_list *batch, struct run *run)
{
	bool warm_all = batch->pages * page_bytes() <= MAX_WARMED_BYTES;
	struct prefault_job job = { page_bytes(), warm_all ? 64 : page_bytes(),
				    .count = batch->steps.count };
	size_t steps_bytes = batch->steps.count * sizeof(struct prefault_step);
	size_t job_bytes = page_ceil(sizeof(job) + steps_bytes);
	struct payload *payload = &batch->payload;
	struct tracee *tracee = &run->tracee;

	if (!batch->pages)
		return NULL;
	TRY(remote_load(tracee, run->tid, prepare_blob(),
			job_bytes + (batch->saves ? batch->written_pages * page_bytes() : 0),
			payload));
	job.spare = batch->saves ? payload->data + job_bytes : 0;
	TRY(tracee_write(tracee, payload->data, &job, sizeof(job)));
	TRY(tracee_write(tracee, payload->data + sizeof(job), batch->steps.at, steps_bytes));
	return prefault_repeat(batch, run);
}

struct error *prefault_repeat(const struct prefault_list *batch, struct run *run)
{
	return batch->pages ? remote_call(&run->tracee, run->tid, batch->payload) : NULL;
}

void prefault_deinit(struct prefault_list *batch)
{
	vec_free(&batch->steps);
}
