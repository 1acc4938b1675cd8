/*
 * Keeps the threads of a running process, or of a control group, traced and counted as they come
 * and go. Each thread has counters of its own: with inherited ones, a thread that is created during
 * the attach would be counted twice or never, and one that leaves the group would still be counted.
 */
#pragma once

#include "regulator/regulation_plan.h"

/* All zeroes until attached_threads_init(). */
struct attached_threads {
	const char *cgroup; /* the group's folder, or NULL for a process */
	struct ptrace_throttle *throttle;
	struct event_counter *counter;
	core_model_list models;
	uint64_t next_scan_ns;
	bool is_removed; /* the control group no longer exists */
	struct error *missed; /* why the first thread that escaped the budget did so, or NULL */
};

/*
 * Makes the calling thread the tracer of the process or group in @plan, and stops no thread. Even
 * if this fails, that thread must end with ptrace_throttle_leave().
 */
FALLIBLE attached_threads_init(struct attached_threads *attached,
			       const struct regulation_plan *plan, struct ptrace_throttle *throttle,
			       struct event_counter *counter);
/* Follows the threads that have joined or left the control group, if a scan is due. */
FALLIBLE attached_threads_update(struct attached_threads *attached);
/* Returns whether the process and its new children have ended, or the group has been removed. */
bool attached_threads_have_ended(const struct attached_threads *attached);
void attached_threads_deinit(struct attached_threads *attached);
