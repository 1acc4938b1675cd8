/* Lets a traced process go on by itself. */
#pragma once

#include "ptrace/event.h"

/*
 * Removes every breakpoint, and passes on the signals that were on their way. A transfer that the
 * stop cuts short is completed first, which fails at @deadline_ns. If the process ends meanwhile,
 * @end says how.
 */
FALLIBLE tracee_detach(struct tracee *tracee, uint64_t deadline_ns, struct event *end);
