/* Counts perf events during the timed calls, in all of the target's threads. */
#pragma once

#include "platform/pmu.h"
#include "ptrace/tracee.h"

struct counted_event {
	char *name;
	struct pmu_event pmu;
	/*
	 * The same event, kept open on bbprof itself, since closing the last event of a kind makes
	 * the kernel patch its code.
	 */
	int keepalive_fd;
	bool counted; /* some reading has been nonzero */
	bool multiplexed; /* the event had to share a counter, so its count was scaled up */
};

/* One event on one thread or core. A thread has a descriptor for each type of core, or each core.
 */
struct open_counter {
	size_t event; /* its index in the list of events */
	VEC(int) fds;
};

struct perf_counters {
	VEC(struct counted_event) list;
	VEC(struct open_counter) open; /* during a trial */
};

/* Sets up a zeroed @events from @names, a comma-separated list or NULL. Fails if one won't open. */
FALLIBLE perf_counters_init(struct perf_counters *events, const char *names);
void perf_counters_deinit(struct perf_counters *events);

/*
 * Returns the attributes for @event. A read gives the count, the time enabled and the time running.
 */
struct perf_event_attr perf_counters_attributes(const struct pmu_event *event);
/* Opens the counters on every thread of @tracee. They start disabled. */
FALLIBLE perf_counters_open(struct perf_counters *events, const struct tracee *tracee);
/*
 * Opens the counters on thread @tid with @cpu = -1, or on core @cpu with @tid = -1. Those on a
 * thread count on every type of core, and those on a core include kernel mode.
 */
FALLIBLE perf_counters_open_on(struct perf_counters *events, pid_t tid, int cpu);
void perf_counters_enable(const struct perf_counters *events, bool enable);
/* Adds each event's total to its entry in @counts, scaled up if it was multiplexed. */
FALLIBLE perf_counters_read(struct perf_counters *events, double *counts);
void perf_counters_close(struct perf_counters *events);
