/*
 * Undoes what a breakpoint or a fault of bbprof's does to a thread that blocks its signal: the
 * kernel unblocks the signal, and resets the process's handler for it.
 */
#pragma once

#include "ptrace/sigtrap.h"

struct live;

struct noted_mask {
	pid_t tid;
	uint64_t mask;
};

/* A zeroed struct is ready for use. */
struct fault_signals {
	VEC(struct noted_mask) masks;
	bool has_handlers;
	struct sigtrap handlers[SIGSEGV + 1]; /* by signal number */
};

/* Notes the signal mask of each thread. No breakpoint may be armed. */
void fault_signals_note_masks(struct fault_signals *signals, const struct tracee *tracee);
/* Saves the handlers through the stopped thread @tid, unless that is done already. */
FALLIBLE fault_signals_save_handlers(struct live *live, pid_t tid);
/* Restores the mask and the handler after thread @tid has stopped for a @signal of bbprof's. */
FALLIBLE fault_signals_restore(struct live *live, pid_t tid, int signal);
void fault_signals_deinit(struct fault_signals *signals);
