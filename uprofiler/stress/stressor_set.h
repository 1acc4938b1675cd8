/* Stressors with a buffer each, in ordinary memory. */
#pragma once

#include "platform/memory.h"
#include "stress/stress.h"

/* All zeroes is no crew. */
struct crew {
	struct stress stress;
	struct buffer buffer;
	uint64_t bytes; /* of each */
	uint32_t accesses; /* as in a load; may be set before the start */
};

/* With @bytes of 0, the buffers lie far beyond the caches. */
FALLIBLE crew_init(struct crew *crew, const cpu_list *cpus, uint64_t bytes);
FALLIBLE crew_start(struct crew *crew, enum kprofiler_op op, enum kprofiler_pattern pattern);
void crew_deinit(struct crew *crew);

/* A size far beyond the caches of @cpu, of which there is room for @count. */
uint64_t crew_usual_bytes(int cpu, size_t count);
