/* Starts a program under the tracer, with a memory layout that is the same in every run. */
#pragma once

#include "process/spawn.h"
#include "ptrace/tracee.h"

/* Makes glibc take all blocks from one heap that only grows, unless the user has tuned it. */
void launch_fix_heap(struct program *program);
/*
 * Leaves @tracee stopped before the program's first instruction. With a hands-off @scheduling the
 * program takes over this process, and the call returns in a new one.
 */
FALLIBLE launch_traced(const struct program *program, const struct scheduling *scheduling,
		       const int fds[3], uint64_t deadline_ns, struct tracee *tracee);
