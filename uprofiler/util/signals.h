/*
 * bbprof's own signal handling: interrupts (requests to stop), Ctrl-Z, waiting for SIGCHLD, and
 * restoring the inherited signal state in children.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

/* The state that bbprof inherited, and that its children inherit in turn. */
struct signal_state {
	sigset_t blocked;
	sigset_t ignored;
};

/*
 * Installs handlers that only record SIGINT, SIGTERM and SIGHUP, and blocks SIGCHLD for
 * signals_await_child(). Saves the previous state in @inherited.
 */
void signals_install(struct signal_state *inherited);
/* Restores the inherited signal state. It is safe to call between fork() and exec(). */
void signals_restore(const struct signal_state *inherited);

/* Returns the signal that asked bbprof to stop, or 0. */
int signals_interrupted(void);
/*
 * Whether an interrupt has been handled, or a SIGINT or SIGTERM is pending. This is for threads
 * that block signals.
 */
bool signals_interrupt_is_pending(void);
/* Returns how many interrupts have been handled. */
int signals_count(void);
/* Fails with CAUSE_INTERRUPTED if an interrupt has arrived. */
FALLIBLE signals_check(void);
/* Fails only after a second interrupt, for work that the first must not cut short. */
FALLIBLE signals_check_second(void);
/* Makes signals_check() succeed again until a second interrupt arrives. */
void signals_acknowledge(void);

/*
 * Blocks or unblocks SIGTSTP (Ctrl-Z). Deferring it lets the caller first stop the processes that
 * would keep a core busy. Ending the deferral suspends bbprof if a Ctrl-Z is pending.
 */
void signals_defer_suspension(bool deferred);
bool signals_suspension_is_pending(void);

/* Sleeps until SIGCHLD or another signal arrives, or @limit_ns pass. Returns true for SIGCHLD. */
bool signals_await_child(uint64_t limit_ns);
