/*
 * Ctrl-Z under a leash. A program gets its signals only while bbprof runs, so bbprof holds its own
 * stop back until the program has stopped, and goes on if the program does.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "regulator/ptrace_throttle.h"

struct suspension {
	sigset_t usual;
	uint64_t since_ns; /* when the first process stopped, or 0 */
};

struct suspension suspension_begin(void);
/* Returns whether a stop is waiting. If it is due, that is after bbprof has been continued. */
bool suspension_serve(struct suspension *suspension, const struct leash *leash);
void suspension_end(const struct suspension *suspension);
