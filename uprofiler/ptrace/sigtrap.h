/*
 * Preserves the program's own SIGTRAP handler. If a thread hits a breakpoint with SIGTRAP blocked,
 * the kernel unblocks the signal and resets its handler. This module remembers the handler, and
 * restores both the handler and the mask.
 */
#pragma once

#include "ptrace/event_loop.h"

/* The kernel's struct sigaction. A zeroed struct means that there is no handler. */
struct sigtrap {
	remote_addr handler;
	uint64_t flags, restorer, mask;
};

/* Returns whether @mask has so many signals that it must have come from sigfillset(). */
bool sigtrap_mask_was_full(uint64_t mask);
/* Blocks SIGTRAP again in a thread that had blocked all signals until it hit a breakpoint. */
void sigtrap_block_again(pid_t tid);

/*
 * Tracks the handler through @event, and restores it after a breakpoint if necessary. Call it for
 * every event. The saved handler stays up to date only while system calls are watched.
 */
FALLIBLE sigtrap_follow(struct sigtrap *saved, struct tracee *tracee, const struct event *event);
