/* Perf events that are counted during the timed calls, in all of the target's threads. */
#pragma once

#include "platform/pmu.h"
#include "ptrace/tracee.h"

struct counted_event {
	char *name;
	struct pmu_event pmu;
	/* On bbprof itself, since closing the last event of a kind makes the kernel patch code. */
	int keeper;
	bool counted; /* ever */
	bool multiplexed; /* it had to share a counter, and was scaled up */
};

struct perf_counters {
	VEC(struct counted_event) list;
	VEC(int) fds; /* in a trial: those of each event, thread after thread */
};

/* @names is a list with commas, or NULL. @events starts as zeroes. */
FALLIBLE perf_counters_init(struct perf_counters *events, const char *names);
void perf_counters_deinit(struct perf_counters *events);

/* A reading is the count, the time enabled and the time running. */
struct perf_event_attr perf_counters_attributes(const struct counted_event *event);
/* They stand still until they are enabled. */
FALLIBLE perf_counters_open(struct perf_counters *events, const struct tracee *tracee);
/* On one thread and any core (-1), or on any thread (-1) of one core, with the kernel. */
FALLIBLE perf_counters_open_on(struct perf_counters *events, pid_t tid, int cpu);
void perf_counters_enable(const struct perf_counters *events, bool enable);
/* Adds to @counts, which has one for each event. */
FALLIBLE perf_counters_read(struct perf_counters *events, double *counts);
void perf_counters_close(struct perf_counters *events);
