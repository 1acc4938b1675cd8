/* Puts the system calls of a traced process before its sandbox, if it has one. */
#pragma once

#include "effects/seccomp_filter.h"
#include "ptrace/tracee.h"

/*
 * For a thread at the entry of task->syscall. An effect that cannot be held back fails with
 * CAUSE_EFFECT before it happens, unless the process can still become the real run.
 */
FALLIBLE sandbox_on_syscall_entry(struct tracee *tracee, struct task *task);
/* For one at the exit of @call, whose result may change. */
FALLIBLE sandbox_on_syscall_exit(struct tracee *tracee, struct task *task, struct syscall *call);

/* Lets the @usual calls that need no judgment pass without a stop. @tid stands at a breakpoint. */
FALLIBLE sandbox_install_filter(struct tracee *tracee, pid_t tid, const struct syscall_set *usual);
/* Takes the sandbox away from a process that has not diverged. */
void sandbox_make_real(struct tracee *tracee);
