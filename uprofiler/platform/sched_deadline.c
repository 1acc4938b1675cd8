#include "platform/sched_deadline.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proc.h"

#define MIN_SLICE_NS (100 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which glibc declares only since 2.41. */
struct sched_attr_v0 {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

bool sched_deadline_is_requested(pid_t tid, uint64_t attr)
{
	struct sched_attr_v0 wanted;

	return proc_read_memory(tid, attr, &wanted, sizeof(wanted)) &&
	       wanted.policy == SCHED_DEADLINE;
}

bool sched_deadline_allow_fork(pid_t tid, bool allowed)
{
	struct sched_attr_v0 attr = { 0 };

	if (syscall(SYS_sched_getattr, tid, &attr, sizeof(attr), 0) ||
	    attr.policy != SCHED_DEADLINE ||
	    (bool)(attr.flags & SCHED_FLAG_RESET_ON_FORK) == allowed)
		return false;
	attr.flags ^= SCHED_FLAG_RESET_ON_FORK;
	return !syscall(SYS_sched_setattr, tid, &attr, 0);
}

void sched_deadline_shorten_slice(void)
{
	struct sched_attr_v0 attr = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_NORMAL)
		return;
	attr.runtime_ns = MIN_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}
