/* Faults in and caches a list of pages, by running prefault_job.payload.c inside the target. */
#pragma once

#include "target/traced_run.h"
#include "trial/prefault_job.h"

struct prefault_list {
	VEC(struct prefault_step) steps;
	size_t pages, written_pages;
	bool saves; /* keep a copy of the written pages, for prefault_repeat() */
	struct payload payload;
};

void prefault_add(struct prefault_list *prefault, remote_addr page, enum prefault_op op);
/*
 * Loads and runs the payload in @run, which is stopped at an entry. The payload stays mapped, so
 * @run must be a process that will be thrown away.
 */
FALLIBLE prefault_run(struct prefault_list *prefault, struct run *run);
/* Restores the pages that were saved, and caches all pages again. */
FALLIBLE prefault_repeat(const struct prefault_list *prefault, struct run *run);
void prefault_deinit(struct prefault_list *prefault);
