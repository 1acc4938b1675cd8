/*
 * Ctrl-Z under a leash. A program gets its signals only while bbprof runs, so bbprof holds its own
 * stop back until the program has stopped, and goes on if the program does.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "regulator/ptrace_throttle.h"

struct job_control {
	sigset_t usual;
	uint64_t since_ns; /* when the first process stopped, or 0 */
};

struct job_control job_control_begin(void);
/* Returns whether a stop is waiting. If it is due, that is after bbprof has been continued. */
bool job_control_serve(struct job_control *suspension,
		       const struct ptrace_throttle *ptrace_throttle);
void job_control_end(const struct job_control *suspension);
