/* Collects pages for the payload of prepare.h, and runs it. */
#pragma once

#include "target/run.h"
#include "trial/prefault_job.h"

struct batch {
	VEC(struct prepare_step) steps;
	size_t pages, written_pages;
	bool saves; /* the written pages, for batch_repeat() */
	struct payload payload;
};

void batch_add(struct batch *batch, remote_addr page, enum prepare_op op);
/* @run stands at an entry, and will be thrown away. */
FALLIBLE batch_run(struct batch *batch, struct run *run);
/* Puts back the pages that were saved, and caches all again. */
FALLIBLE batch_repeat(const struct batch *batch, struct run *run);
void batch_deinit(struct batch *batch);
