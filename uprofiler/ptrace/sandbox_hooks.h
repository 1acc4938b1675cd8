/* Passes the system calls of a traced process to its sandbox, if it has one. */
#pragma once

#include "effects/seccomp_filter.h"
#include "ptrace/tracee.h"

/*
 * Applies the sandbox's decision on task->syscall, at its syscall-entry stop. An effect that the
 * sandbox cannot contain fails with CAUSE_EFFECT before it happens, unless the process can still
 * become the real run. The use of a shared descriptor fails with CAUSE_SHARED_FILE.
 */
FALLIBLE sandbox_on_syscall_entry(struct tracee *tracee, struct task *task);
/* Undoes the sandbox's changes to @call at its syscall-exit stop. May change call->result. */
FALLIBLE sandbox_on_syscall_exit(struct tracee *tracee, struct task *task, struct syscall *call);

/*
 * Installs a seccomp filter that lets the harmless ones among @expected_calls run without a stop.
 * Thread @tid must be stopped at a breakpoint.
 */
FALLIBLE sandbox_install_filter(struct tracee *tracee, pid_t tid,
				const struct syscall_set *expected_calls);
/* Makes a process the real run by removing its sandbox. It must not have diverged. */
void sandbox_make_real(struct tracee *tracee);
