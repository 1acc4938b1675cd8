/*
 * Hides from the program that a ptrace stop has interrupted one of its system calls. A traced
 * thread stops for signals that it ignores, and whenever the tracer asks. That makes some waits
 * fail with EINTR and cuts transfers short, so the thread is sent back to make the rest of the
 * call. A signal that has a handler interrupts the call as it would without a tracer.
 */
#pragma once

#include "ptrace/tracee.h"

/* For a thread at a syscall-exit stop of @call. */
void syscall_restart_at_exit(const struct tracee *tracee, struct task *task,
			     const struct syscall *call);
/* For a thread that is about to get @signal, or that the tracer has interrupted if that is 0. */
void syscall_restart_at_signal(const struct tracee *tracee, struct task *task, int signal);
/* Gives a stopped thread its own arguments back for a wait or a read that it is to make again. */
void syscall_restart_before_detach(const struct task *task);
