/* Calibrates the processor's time counter, which times every call. */
#pragma once

#include "insn.h"

struct time_counter {
	double ns_per_tick;
	double resolution_ns; /* the smallest step seen between two readings */
};

/*
 * Measures the counter's rate to 0.1%, because firmware often states it wrongly or not at all.
 * Takes 5 ms, and up to 200 ms where the system's clock is slow to read.
 */
struct time_counter time_counter_calibrate(void);
