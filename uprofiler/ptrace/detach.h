/* Detaches from a traced process, so that it continues by itself. */
#pragma once

#include "ptrace/event_loop.h"

/*
 * Removes every breakpoint and detaches every thread, passing on its pending signal. A transfer
 * that the stop cuts short is completed first. Fails at @deadline_ns. If the process ends
 * meanwhile, @end says how.
 */
FALLIBLE tracee_detach(struct tracee *tracee, uint64_t deadline_ns, struct event *end);
