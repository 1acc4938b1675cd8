/* What the kernel says of each core: its type and its caches. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "util/text.h"

/* The usual value of @devices. Tests pass a fake sysfs tree instead. */
#define CORES_DEVICES "/sys/devices"
#define CORES_MAX_LEVELS 4

struct core {
	int cpu;
	struct label type; /* the same for cores that are alike */
	/* Data cache sizes from L1 on; 0 for a missing level. */
	uint64_t cache_bytes[CORES_MAX_LEVELS];
};

struct core core_read(const char *devices, int cpu);
/* Returns the size of the last-level cache, or 0 if the kernel lists no cache. */
uint64_t core_last_cache_bytes(const struct core *core);
/* Like core_last_cache_bytes(), but assumes a size if the kernel lists no cache. */
uint64_t core_assumed_cache_bytes(const struct core *core);
/* Returns a buffer size that is so large that the core's caches hardly help. */
uint64_t core_beyond_cache_bytes(const struct core *core);
bool cores_are_alike(const struct core *a, const struct core *b);
/* Returns the first core of each type in @set. */
cpu_set_t cores_one_of_each_type(const cpu_set_t *set);
/*
 * Returns the smallest group of cores around @cpu that is more than its SMT siblings: its cluster,
 * the cores that share its L2 or L3 cache, or its package. Failing that, returns the siblings.
 */
cpu_set_t cores_cluster(const char *devices, int cpu);
