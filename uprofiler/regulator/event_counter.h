/* The running total of a model's events, on threads or on cores. */
#pragma once

#include <sys/types.h>

#include "regulator/traffic_model.h"
#include "util/vec.h"

#define ODOMETER_SELF 0
#define ODOMETER_ALL_THREADS (-1)

/* One group of perf events, which keeps its counters or fails. */
struct dial {
	struct model model;
	pid_t tid;
	int cpu;
	int fds[MODEL_MOST_TERMS];
	uint64_t counts[MODEL_MOST_TERMS], enabled_ns; /* as last read */
};

/* All zeroes counts nothing. */
struct odometer {
	VEC(struct dial) dials;
	double total;
	bool kernel_refused; /* what the kernel does for a thread is not counted */
};

/* On @tid and all that it starts, on @cpu or CPU_ANY. Or on all threads of @cpu. */
FALLIBLE odometer_add(struct odometer *odometer, const struct model *model, pid_t tid, int cpu);
/* Brings the total up to date. A core that has been offline counts again. */
FALLIBLE odometer_read(struct odometer *odometer);
void odometer_deinit(struct odometer *odometer);
