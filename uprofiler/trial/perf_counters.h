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

struct events {
	VEC(struct counted_event) list;
	VEC(int) fds; /* in a trial: those of each event, thread after thread */
};

/* @names is a list with commas, or NULL. @events starts as zeroes. */
FALLIBLE events_init(struct events *events, const char *names);
void events_deinit(struct events *events);

/* A reading is the count, the time enabled and the time running. */
struct perf_event_attr events_attributes(const struct counted_event *event);
/* They stand still until they are enabled. */
FALLIBLE events_open(struct events *events, const struct tracee *tracee);
/* On one thread and any core (-1), or on any thread (-1) of one core, with the kernel. */
FALLIBLE events_open_on(struct events *events, pid_t tid, int cpu);
void events_enable(const struct events *events, bool enable);
/* Adds to @counts, which has one for each event. */
FALLIBLE events_read(struct events *events, double *counts);
void events_close(struct events *events);
