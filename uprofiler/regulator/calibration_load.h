/* Generates known amounts of memory traffic, from the calling thread on a chosen core. */
#pragma once

#include <sched.h>

#include "platform/memory.h"
#include "stress/access_ops.h"

/* All zeroes until calibration_load_init(). */
struct calibration_load {
	struct buffer buffer;
	cpu_set_t saved_affinity;
};

/*
 * Pins the calling thread to @cpu until calibration_load_deinit(), and maps a buffer of @bytes. Its
 * pages are not faulted in yet.
 */
FALLIBLE calibration_load_init(struct calibration_load *load, int cpu, uint64_t bytes);
void calibration_load_deinit(struct calibration_load *load);
/* Applies @op to the first @bytes of the buffer, @iterations times. Returns the lines accessed. */
uint64_t calibration_load_iterate(const struct calibration_load *load, enum kprofiler_op op,
				  uint64_t bytes, uint64_t iterations);
/* Modifies cache lines for @ns. Returns the bytes loaded and stored. */
double calibration_load_run_for(const struct calibration_load *load, uint64_t ns);
