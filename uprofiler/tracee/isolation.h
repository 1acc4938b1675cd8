/* Which system calls a forked copy can make with no effect on anything else, and the same result.
 */
#pragma once

#include "arch/arch.h"

/*
 * What @copy, a fork of @parent, must not do with @call, as in "opens a file", for the caller to
 * free; or NULL if it may. A call that is not known to be safe is refused.
 */
char *isolation_breach(pid_t parent, pid_t copy, const struct syscall *call);
