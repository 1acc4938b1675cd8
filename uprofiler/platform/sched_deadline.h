/*
 * Uses sched_setattr(), mainly to work around two rules for a task under SCHED_DEADLINE: it must be
 * allowed to run on every core of its root domain, and it cannot fork unless its children are reset
 * to the ordinary policy.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns whether the struct sched_attr at @attr in thread @tid asks for SCHED_DEADLINE. */
bool sched_deadline_is_requested(pid_t tid, uint64_t attr);
/*
 * Sets or clears SCHED_FLAG_RESET_ON_FORK if thread @tid is under SCHED_DEADLINE. Returns whether
 * that has changed anything.
 */
bool sched_deadline_allow_fork(pid_t tid, bool allowed);
/*
 * Gives the calling thread, if it is an ordinary one, the shortest time slice. From Linux 6.12 on,
 * it then preempts another ordinary thread when it wakes.
 */
void sched_deadline_shorten_slice(void);
