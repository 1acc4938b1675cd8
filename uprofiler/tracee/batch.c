#include "tracee/batch.h"

/* More than this fits in no cache, so reading every line of it would only cost time. */
#define MOST_WARMED_BYTES (64 << 20)

REMOTE_BLOB(prepare, "uprofiler/tracee/prepare.payload.bin")

void batch_add(struct batch *batch, remote_addr page, enum prepare_op op)
{
	struct prepare_step *last =
		batch->steps.count ? &batch->steps.at[batch->steps.count - 1] : NULL;

	batch->pages++;
	if (last && last->end == page && last->op == op)
		last->end += page_bytes();
	else
		vec_push(&batch->steps, page, page + page_bytes(), op);
}

struct error *batch_run(const struct batch *batch, struct run *run)
{
	bool warm_all = batch->pages * page_bytes() <= MOST_WARMED_BYTES;
	struct prepare_job job = { page_bytes(), warm_all ? 64 : page_bytes(), batch->steps.count };
	size_t steps_bytes = batch->steps.count * sizeof(struct prepare_step);
	struct tracee *tracee = &run->tracee;
	struct payload payload;

	if (!batch->pages)
		return NULL;
	TRY(remote_load(tracee, run->tid, prepare_blob(), sizeof(job) + steps_bytes, &payload));
	TRY(tracee_write(tracee, payload.data, &job, sizeof(job)));
	TRY(tracee_write(tracee, payload.data + sizeof(job), batch->steps.at, steps_bytes));
	return remote_call(tracee, run->tid, payload);
}

void batch_deinit(struct batch *batch)
{
	vec_free(&batch->steps);
}
