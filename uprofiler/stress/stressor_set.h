/* A set of stressors, each with a buffer of its own in ordinary memory. */
#pragma once

#include "platform/memory.h"
#include "stress/stress.h"
#include "util/warning.h"

/* A zeroed struct is a valid empty set. */
struct stressor_set {
	struct stress stress;
	struct buffer buffer;
	uint64_t bytes; /* size of each stressor's buffer */
	uint32_t accesses; /* see struct stress_load; may be set before stressor_set_start() */
};

/* Creates a stopped stressor on each of @cpus. @bytes of 0 selects the default size. */
FALLIBLE stressor_set_init(struct stressor_set *stressors, const cpu_list *cpus, uint64_t bytes);
FALLIBLE stressor_set_start(struct stressor_set *stressors, enum kprofiler_op op,
			    enum kprofiler_pattern pattern);
void stressor_set_deinit(struct stressor_set *stressors);

/*
 * Returns a buffer size far beyond the caches of @cpu, but small enough that @count buffers fit in
 * half of the available memory.
 */
uint64_t stressor_set_default_bytes(int cpu, size_t count);
/* Warns if there is so little memory that @count buffers of that size stay largely in the cache. */
void stressor_set_check_default(int cpu, size_t count, warning_list *warnings);
