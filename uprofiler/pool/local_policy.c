#include "pool/local_policy.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MPOL_WEIGHTED_INTERLEAVE of Linux 6.9, which older headers lack. */
#define WEIGHTED_INTERLEAVE 6

struct local_policy local_policy_begin(void)
{
	struct local_policy saved = { 0 };

	if (syscall(SYS_get_mempolicy, &saved.mode, saved.nodes, POOL_MAX_NODES, 0, 0))
		return saved;

	int mode = saved.mode & ~MPOL_MODE_FLAGS;

	/* On Raspberry Pi OS, the boot option numa_policy makes the default policy interleave. */
	if (mode == MPOL_DEFAULT || mode == MPOL_INTERLEAVE || mode == WEIGHTED_INTERLEAVE)
		saved.is_changed = !syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
	return saved;
}

void local_policy_end(struct local_policy *saved)
{
	/* The kernel reads one bit fewer than it is told. */
	if (saved->is_changed)
		syscall(SYS_set_mempolicy, saved->mode, saved->nodes, POOL_MAX_NODES + 1);
}
