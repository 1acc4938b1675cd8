/*
 * Who runs where, and at what priority. The tracer shares the target's core, so that a stop
 * wakes no other core, and outranks the target, so that a target that spins can be ended.
 */
#pragma once

#include "platform/cpus.h"

struct scheduling {
	bool passthrough; /* the target keeps the cores, the priority and the terminal that it
			   inherits */
	struct cpus cpus;
	int target_priority; /* for SCHED_FIFO; 0 where that is not allowed */
	int inherited_policy;
	struct sched_param inherited_param;
};

/* Moves the calling thread, the tracer, to its place until scheduling_deinit(). */
FALLIBLE scheduling_init(struct scheduling *scheduling, int target_cpu, int helper_cpu);
/* The tracer, and so the target, moves to @target_cpu unless that is CPU_ANY. */
FALLIBLE scheduling_init_passthrough(struct scheduling *scheduling, int target_cpu);
void scheduling_deinit(struct scheduling *scheduling);

void scheduling_place_target(const struct scheduling *scheduling, pid_t tid);
/* Lets a thread use all the cores that were listed, if there are several. */
void scheduling_spread(const struct scheduling *scheduling, pid_t tid);
bool scheduling_may_meet_helper(const struct scheduling *scheduling, pid_t tid);
/* On the second core, and never real-time. */
FALLIBLE scheduling_place_helper(const struct scheduling *scheduling, pid_t tid);
/* Takes back the priority that bbprof gave, and leaves one that the thread chose itself. */
void scheduling_demote(const struct scheduling *scheduling, pid_t tid);
/* Takes back both the priority and the pinning. */
void scheduling_release(const struct scheduling *scheduling, pid_t tid);
