/*
 * Hides from the program that a ptrace stop has interrupted one of its system calls. A traced
 * thread stops for signals that it ignores, and whenever the tracer asks. That makes some waits
 * fail with EINTR and cuts transfers short, so the thread is sent back to make the rest of the
 * call. A signal that has a handler interrupts the call as it would without a tracer.
 */
#pragma once

#include "ptrace/tracee.h"

/* Restarts @call at its syscall-exit stop if it was interrupted, or continues such a restart. */
void syscall_restart_at_exit(const struct tracee *tracee, struct task *task,
			     const struct syscall *call);
/*
 * Restarts the system call that @signal has interrupted, or lets it return if the signal has a
 * handler. @signal is 0 if the tracer has interrupted the thread.
 */
void syscall_restart_at_signal(const struct tracee *tracee, struct task *task, int signal);
/*
 * Notes the wait in which a thread sleeps, if it does. Where a stop hides a call's first argument,
 * only a wait that was noted can be restarted without system call stops.
 */
void syscall_restart_note_wait(struct task *task);
/* Restores the program's original arguments in a stopped thread that is about to repeat a call. */
void syscall_restart_before_detach(const struct task *task);
