/* Collects pages for the payload of prepare.h, and runs it. */
#pragma once

#include "tracee/prepare.h"
#include "tracee/run.h"

struct batch {
	VEC(struct prepare_step) steps;
	size_t pages;
};

void batch_add(struct batch *batch, remote_addr page, enum prepare_op op);
/* @run stands at an entry, and will be thrown away. */
FALLIBLE batch_run(const struct batch *batch, struct run *run);
void batch_deinit(struct batch *batch);
