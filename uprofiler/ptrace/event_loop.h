/*
 * Runs a tracee until its next breakpoint, system call, signal, exec or exit. New threads and child
 * processes are handled here, and the caller does not see them.
 */
#pragma once

#include "ptrace/tracee.h"

struct event {
	enum event_kind {
		EVENT_NONE,
		EVENT_BREAKPOINT, /* the thread's pc has been moved back to the breakpoint */
		EVENT_SYSCALL_ENTRY,
		EVENT_SYSCALL_EXIT,
		EVENT_SIGNAL, /* a signal for the target, delivered when the thread resumes */
		EVENT_EXEC,
		EVENT_EXITED,
		EVENT_KILLED,
	} kind;
	pid_t tid;
	int value; /* the signal or the exit status */
	remote_addr address; /* the address of the breakpoint or the fault */
	struct regs regs; /* valid only for EVENT_BREAKPOINT */
	struct syscall syscall;
};

/* Resumes all threads, and waits for an event. Its thread stays stopped until the next call. */
FALLIBLE event_next(struct tracee *tracee, struct event *event);
/*
 * Handles @wait_status of thread event->tid, and fills in @event. Leaves event->kind unchanged if
 * there is nothing for the caller to see.
 */
FALLIBLE event_interpret(struct tracee *tracee, struct wait_status wait_status,
			 struct event *event);
/*
 * Gives the terminal to a target that SIGTTIN or SIGTTOU has stopped, and continues it. Fails
 * unless the target is the real run.
 */
FALLIBLE event_give_terminal(const struct tracee *tracee);
