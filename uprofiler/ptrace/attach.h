/* Attaches to a process that bbprof has not started. No thread is stopped for that. */
#pragma once

#include "ptrace/tracee.h"

/*
 * Fails, with the remedy, unless @pid is a living process that this user may trace. It touches
 * nothing.
 */
FALLIBLE attach_check(pid_t pid);
/* Makes the calling thread the tracer of every thread of @tracee, which tracee_init() has set up.
 */
FALLIBLE attach_all_threads(struct tracee *tracee);
