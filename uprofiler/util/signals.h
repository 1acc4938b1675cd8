/* bbprof's own signals: a request to stop, news from its children, and a clean state for them. */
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

/* From here on SIGINT, SIGTERM and SIGHUP only raise a flag, and SIGCHLD waits to be asked for. */
void signals_install(struct signal_state *inherited);
/* Safe between fork() and exec(). */
void signals_restore(const struct signal_state *inherited);

/* The signal that asked bbprof to stop, or 0. */
int signals_interrupted(void);
/* For a thread that blocks them: whether one has come, even if it is not handled yet. */
bool signals_interrupt_is_pending(void);
/* How many such have come. */
int signals_count(void);
FALLIBLE signals_check(void);
/* Fails only after a second one, for work that a first must not cut short. */
FALLIBLE signals_check_second(void);
/* Makes signals_check() pass again until a second one comes. */
void signals_acknowledge(void);

/*
 * While Ctrl-Z is deferred it waits, so that the caller can first stop the processes that would
 * keep a core busy. Ending the deferral suspends bbprof if a Ctrl-Z has come.
 */
void signals_defer_suspension(bool deferred);
bool signals_suspension_is_pending(void);

/* Sleeps until a child has news, a signal comes or @limit_ns pass. False if there is no news. */
bool signals_await_child(uint64_t limit_ns);
