/*
 * Sets the cores and priorities of the tracer, the target and the helper. The tracer shares the
 * target's core, so that a stop wakes no other core. It has a higher priority than the target, so
 * that it can end a target that spins.
 */
#pragma once

#include "platform/cpus.h"

struct scheduling {
	bool passthrough; /* the target keeps its inherited cores, priority and terminal */
	struct cpus cpus;
	int target_priority; /* for SCHED_FIFO; 0 where that is not used */
	int inherited_policy;
	struct sched_param inherited_param;
};

/* Whether ordinary processes, such as a shell or a watchdog, have a core outside @taken. */
bool scheduling_leaves_a_core(const cpu_set_t *taken);
/*
 * Pins the calling thread, the tracer, to the target's core, and makes it real-time if that is
 * allowed and leaves the system another core. scheduling_deinit() undoes both.
 */
FALLIBLE scheduling_init(struct scheduling *scheduling, int target_cpu, int helper_cpu);
/*
 * Like scheduling_init(), but changes no priority, and pins the tracer, and thus the target, only
 * if @target_cpu is not CPU_ANY.
 */
FALLIBLE scheduling_init_passthrough(struct scheduling *scheduling, int target_cpu);
/* Changes nothing, and only notes that a process which bbprof has not started runs on @cpu. */
FALLIBLE scheduling_init_beside(struct scheduling *scheduling, int cpu);
/* Turns a scheduling from scheduling_init() into one from scheduling_init_passthrough(). */
void scheduling_make_passthrough(struct scheduling *scheduling, int target_cpu);
void scheduling_deinit(struct scheduling *scheduling);

void scheduling_place_target(const struct scheduling *scheduling, pid_t tid);
/* Lets a thread run on all the cores in cpus.threads, unless that set is empty. */
void scheduling_spread(const struct scheduling *scheduling, pid_t tid);
/* Whether thread @tid is allowed to run on the helper's core. */
bool scheduling_may_share_helper_cpu(const struct scheduling *scheduling, pid_t tid);
/* Pins a thread to the helper's core, at ordinary priority. */
FALLIBLE scheduling_place_helper(const struct scheduling *scheduling, pid_t tid);
/* Takes back the priority that bbprof gave, and leaves one that the thread chose itself. */
void scheduling_demote(const struct scheduling *scheduling, pid_t tid);
/* Takes back both the priority and the pinning. */
void scheduling_release(const struct scheduling *scheduling, pid_t tid);
