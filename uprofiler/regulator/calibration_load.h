/* Known amounts of memory traffic, made by the calling thread on a chosen core. */
#pragma once

#include <sched.h>

#include "platform/memory.h"
#include "stress/access_ops.h"

/* All zeroes until calibration_load_init(). */
struct calibration_load {
	struct buffer buffer;
	cpu_set_t usual;
};

/* Moves the thread to @cpu until calibration_load_deinit(). The pages are not present yet. */
FALLIBLE calibration_load_init(struct calibration_load *load, int cpu, uint64_t bytes);
void calibration_load_deinit(struct calibration_load *load);
/* Goes @iterations times through the first @bytes. Returns the lines that it has done. */
uint64_t calibration_load_iterate(const struct calibration_load *load, enum kprofiler_op op,
				  uint64_t bytes, uint64_t iterations);
/* Modifies lines for @ns, and returns the bytes that it has loaded and stored. */
double calibration_load_run_for(const struct calibration_load *load, uint64_t ns);
