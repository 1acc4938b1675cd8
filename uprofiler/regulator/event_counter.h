/* Keeps the weighted total of a model's perf events, counted on threads or on cores. */
#pragma once

#include <sys/types.h>

#include "regulator/traffic_model.h"
#include "util/vec.h"

/* Special values of tid, as in perf_event_open(). */
#define EVENT_COUNTER_SELF 0
#define EVENT_COUNTER_ALL_THREADS (-1)

/* A pinned group of perf events. It is never multiplexed: if it loses its counters, reads fail. */
struct perf_group {
	struct model model;
	pid_t tid;
	int cpu;
	bool inherits; /* it also counts the threads and processes that tid creates */
	int fds[MODEL_MAX_TERMS];
	uint64_t counts[MODEL_MAX_TERMS], enabled_ns; /* values at the last read */
	bool has_run; /* its thread was on a core between the last two reads */
};

/* A zeroed counter has no events. */
struct event_counter {
	VEC(struct perf_group) groups;
	double total;
	/* No permission to count in kernel mode, so only user mode is counted. */
	bool kernel_refused;
};

/*
 * Starts to count @model for @tid and the threads and processes that it creates, on @cpu or on
 * CPU_ANY. With EVENT_COUNTER_ALL_THREADS, it counts everything that runs on @cpu.
 */
FALLIBLE event_counter_add(struct event_counter *counter, const struct model *model, pid_t tid,
			   int cpu);
/* Checks that @model is one for this processor, and takes the capability to count it. */
FALLIBLE event_counter_prepare(const struct model *model);
/*
 * Starts to count @model for the thread @tid alone, after event_counter_prepare(). A thread that
 * has ended counts nothing.
 */
FALLIBLE event_counter_add_thread(struct event_counter *counter, const struct model *model,
				  pid_t tid, int cpu);
bool event_counter_has_thread(const struct event_counter *counter, pid_t tid);
/* Adds the last counts of @tid to the total, and closes its events. */
void event_counter_remove_thread(struct event_counter *counter, pid_t tid);
/* Updates counter->total. Reopens the events of a core that has been offline. */
FALLIBLE event_counter_read(struct event_counter *counter);
void event_counter_deinit(struct event_counter *counter);
