/*
 * A seccomp filter that stops a run only at the system calls that the sandbox has to judge. The
 * others then cost no stop, which would disturb the times.
 */
#pragma once

#include <linux/filter.h>

#include "effects/sandbox.h"

typedef VEC(struct sock_filter) filter_program;

/* Which system calls a run has been seen to make. */
struct syscall_set {
	bool has[512];
};

static inline void syscall_set_add(struct syscall_set *set, long number)
{
	if ((size_t)number < ARRAY_SIZE(set->has))
		set->has[number] = true;
}

/*
 * Builds the filter for @sandbox. @shared_fds are the descriptors under which the run has the
 * shared files. Opening a file for reading needs a stop too, in case it is a named pipe, unless the
 * caller @trusts_reading. The kernel is slow to install a long filter, so unless @seen_calls is
 * NULL, only those calls get a rule, and all others stop. The calls that bbprof injects at
 * @scratch pass, unless that is 0.
 */
filter_program sandbox_filter(const struct sandbox *sandbox, const descriptor_list *shared_fds,
			      bool trusts_reading, const struct syscall_set *seen_calls,
			      remote_addr scratch);
