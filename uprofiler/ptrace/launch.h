/* Starts a program under the tracer. */
#pragma once

#include "process/spawn.h"
#include "ptrace/tracee.h"

enum launch_layout {
	/* Like LAYOUT_FIXED, and without huge pages, which would hide the small pages in use. */
	LAYOUT_FIXED_SMALL_PAGES,
	/* Addresses are not randomized, and glibc takes all blocks from one heap that only grows.
	 */
	LAYOUT_FIXED,
	LAYOUT_NATURAL, /* as without bbprof */
};

/*
 * Starts @program, and leaves @tracee stopped before its first instruction. A program that is
 * not owned takes over the calling process, and this function returns in a new one.
 */
FALLIBLE launch_traced(const struct program *program, enum launch_layout layout,
		       enum ownership ownership, const struct scheduling *scheduling,
		       const int fds[3], uint64_t deadline_ns, struct tracee *tracee);
