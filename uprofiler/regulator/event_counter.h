/* The running total of a model's events, on threads or on cores. */
#pragma once

#include <sys/types.h>

#include "regulator/traffic_model.h"
#include "util/vec.h"

#define EVENT_COUNTER_SELF 0
#define EVENT_COUNTER_ALL_THREADS (-1)

/* One group of perf events, which keeps its counters or fails. */
struct perf_group {
	struct model model;
	pid_t tid;
	int cpu;
	int fds[MODEL_MAX_TERMS];
	uint64_t counts[MODEL_MAX_TERMS], enabled_ns; /* as last read */
};

/* All zeroes counts nothing. */
struct event_counter {
	VEC(struct perf_group) groups;
	double total;
	bool kernel_refused; /* what the kernel does for a thread is not counted */
};

/* On @tid and all that it starts, on @cpu or CPU_ANY. Or on all threads of @cpu. */
FALLIBLE event_counter_add(struct event_counter *counter, const struct model *model, pid_t tid,
			   int cpu);
/* Brings the total up to date. A core that has been offline counts again. */
FALLIBLE event_counter_read(struct event_counter *counter);
void event_counter_deinit(struct event_counter *counter);
