/* Collects pages for the payload of prepare.h, and runs it. */
#pragma once

#include "target/run.h"
#include "trial/prefault_job.h"

struct prefault_list {
	VEC(struct prefault_step) steps;
	size_t pages, written_pages;
	bool saves; /* the written pages, for prefault_repeat() */
	struct payload payload;
};

void prefault_add(struct prefault_list *batch, remote_addr page, enum prefault_op op);
/* @run stands at an entry, and will be thrown away. */
FALLIBLE prefault_run(struct prefault_list *batch, struct run *run);
/* Puts back the pages that were saved, and caches all again. */
FALLIBLE prefault_repeat(const struct prefault_list *batch, struct run *run);
void prefault_deinit(struct prefault_list *batch);
