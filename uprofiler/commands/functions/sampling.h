/*
 * Measures a live process in short slices. Each samples the stacks, and meanwhile waits for a call
 * of one of the functions that have taken the most time so far, which it then times.
 */
#pragma once

#include "commands/functions/function_table.h"

/* The caller sets the first three members and table.run, and zeroes the rest. */
struct sampling {
	struct live *live;
	uint64_t seed;
	uint64_t limit_ns; /* how long to measure, or 0 for as long as the process runs */
	struct function_table table;
	struct stack_sampler sampler;
	uint64_t elapsed_ns;
};

/*
 * Measures until the time limit, or until the process ends or execs, none of which is an error. It
 * ends with live_deinit().
 */
FALLIBLE sampling_run(struct sampling *sampling);
void sampling_deinit(struct sampling *sampling);
