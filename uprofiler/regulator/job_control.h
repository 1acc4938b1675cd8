/*
 * Handles Ctrl-Z for a traced program. The program receives signals only while bbprof runs, so
 * bbprof blocks its own stop signals until the program has stopped. If the program does not stop,
 * neither does bbprof.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "regulator/ptrace_throttle.h"

struct job_control {
	sigset_t saved_mask;
	uint64_t stopped_since_ns; /* when the program's first process stopped, or 0 */
};

/* Blocks SIGTSTP, SIGTTIN and SIGTTOU in the calling thread. */
struct job_control job_control_begin(void);
/*
 * Returns whether a stop signal was pending for bbprof. Once the program has stopped, this call
 * lets that signal through, and so returns only after bbprof has been continued.
 */
bool job_control_serve(struct job_control *job_control, const struct ptrace_throttle *throttle);
void job_control_end(const struct job_control *job_control);
