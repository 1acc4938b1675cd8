/* Starts a program under the tracer, with a memory layout that is the same in every run. */
#pragma once

#include "process/spawn.h"
#include "ptrace/tracee.h"

/* Makes glibc take all blocks from one heap that only grows, unless the user has tuned it. */
void launch_fix_heap(struct program *program);
/*
 * Starts @program, and leaves @tracee stopped before its first instruction. A program that is
 * not owned takes over the calling process, and this function returns in a new one.
 */
FALLIBLE launch_traced(const struct program *program, enum ownership ownership,
		       const struct scheduling *scheduling, const int fds[3], uint64_t deadline_ns,
		       struct tracee *tracee);
