/* Stressors with a buffer each, in ordinary memory. */
#pragma once

#include "platform/memory.h"
#include "stress/stress.h"

/* All zeroes is no crew. */
struct stressor_set {
	struct stress stress;
	struct buffer buffer;
	uint64_t bytes; /* of each */
	uint32_t accesses; /* as in a load; may be set before the start */
};

/* With @bytes of 0, the buffers lie far beyond the caches. */
FALLIBLE stressor_set_init(struct stressor_set *stressors, const cpu_list *cpus, uint64_t bytes);
FALLIBLE stressor_set_start(struct stressor_set *stressors, enum kprofiler_op op,
			    enum kprofiler_pattern pattern);
void stressor_set_deinit(struct stressor_set *stressors);

/* A size far beyond the caches of @cpu, of which there is room for @count. */
uint64_t stressor_set_default_bytes(int cpu, size_t count);
