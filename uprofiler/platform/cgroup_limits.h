/* Reads the limits that its control groups, of version 1 or 2, put on a process. */
#pragma once

#include <stdint.h>

/* The folder in /proc with the files "cgroup" and "mountinfo" of bbprof itself. */
#define CGROUP_SELF "/proc/self"

/* The tightest values among a group and its ancestors. Both are UINT64_MAX without a limit. */
struct cgroup_memory {
	uint64_t limit_bytes;
	uint64_t available_bytes; /* includes the page cache, which the kernel would reclaim */
};

struct cgroup_memory cgroup_memory(const char *process);
/*
 * Returns the lowest CPU quota, in cores, among the groups that the kernel has ever throttled. It
 * is INFINITY if there is none.
 */
double cgroup_throttling_quota(const char *process);
