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
 * @numbers are the descriptors under which the run has the sandbox's shared files. Opening a file
 * for reading needs a stop too, in case it is a named pipe, unless the caller @trusts_reading. The
 * kernel is slow to install a long filter, so it covers only the @usual calls, unless that is NULL.
 */
filter_program sandbox_filter(const struct sandbox *sandbox, const descriptor_list *numbers,
			      bool trusts_reading, const struct syscall_set *usual);
