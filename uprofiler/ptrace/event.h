/* Runs a tracee until something happens that matters. Threads and children are handled here. */
#pragma once

#include "ptrace/tracee.h"

struct event {
	enum event_kind {
		EVENT_NONE,
		EVENT_BREAKPOINT, /* the thread stands at the trap's address */
		EVENT_SYSCALL_ENTRY,
		EVENT_SYSCALL_EXIT,
		EVENT_SIGNAL, /* the target's own, delivered when it resumes */
		EVENT_EXEC,
		EVENT_EXITED,
		EVENT_KILLED,
	} kind;
	pid_t tid;
	int value; /* the signal or the exit status */
	remote_addr address; /* of the breakpoint or the fault */
	struct regs regs; /* at a breakpoint */
	struct syscall syscall;
};

/* Resumes all threads. The one that @event is about stays stopped until the next call. */
FALLIBLE event_next(struct tracee *tracee, struct event *event);
/* Deals with @wait_status of thread event->tid. The kind of @event stays as it is if that was all.
 */
FALLIBLE event_interpret(struct tracee *tracee, struct wait_status wait_status,
			 struct event *event);
/* Continues a target that SIGTTIN or SIGTTOU has stopped. Fails unless it is the real run. */
FALLIBLE event_give_terminal(const struct tracee *tracee);
