/*
 * Lets a tracee move to the forked process that first reaches a breakpoint, as a worker or a daemon
 * does. With tracee->follows_forks, a fork stays traced and keeps its copies of the breakpoints, so
 * such a tracee cannot be detached.
 */
#pragma once

#include "ptrace/event_loop.h"

/*
 * Handles @event's thread, which is in a fork and has hit its copy of @breakpoint. Either the
 * tracee moves to that process and @event becomes EVENT_BREAKPOINT, or the copy is removed.
 */
FALLIBLE follow_fork_on_trap(struct tracee *tracee, const struct breakpoint *breakpoint,
			     struct event *event);
/* Hides the end of the process from @event, until no fork can reach a breakpoint any more. */
void follow_fork_delay_end(struct tracee *tracee, struct event *event);
