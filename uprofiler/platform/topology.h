/* What the kernel says of each core: its type and its caches. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "util/text.h"

/* What to give as @devices, which tests replace. */
#define CORES_DEVICES "/sys/devices"
#define CORES_MAX_LEVELS 4

struct core {
	int cpu;
	struct label type; /* the same for cores that are alike */
	uint64_t cache_bytes[CORES_MAX_LEVELS]; /* for data, from level 1; 0 if there is none */
};

struct core core_read(const char *devices, int cpu);
/* 0 if the kernel lists no cache. */
uint64_t core_last_cache_bytes(const struct core *core);
/* The same, or then as much as the boards have whose kernels list none. */
uint64_t core_assumed_cache_bytes(const struct core *core);
/* The size of a buffer that its caches do next to nothing for. */
uint64_t core_beyond_cache_bytes(const struct core *core);
bool cores_are_alike(const struct core *a, const struct core *b);
/* The nearest group of cores around @cpu: its cluster, or those with its last cache, or its chip.
 */
cpu_set_t cores_cluster(const char *devices, int cpu);
