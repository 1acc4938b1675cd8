/*
 * Some system calls fail with EINTR whenever their thread stops, even for a signal that the program
 * ignores. A traced thread stops for every signal, so such a call is made to start again.
 */
#pragma once

#include "arch/arch.h"

/* For a thread that is stopped at the exit of @call. Returns whether it will start again. */
bool interruption_hide_at_exit(pid_t tid, const struct syscall *call);
/* For one that is stopped for a signal. On arm64 that is too late, and nothing is done. */
void interruption_hide_at_signal(pid_t tid);
