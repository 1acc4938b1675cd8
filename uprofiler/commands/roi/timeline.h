/*
 * Records each region's running count of bytes over time. The number of steps is bounded, however
 * long the program runs.
 */
#pragma once

#include "commands/roi/result.h"
#include "instrument/shared_counts.h"

struct timeline_step {
	uint64_t time_ns; /* time since the program's start */
	size_t regions; /* length of bytes[] */
	double *bytes; /* each region's running count */
};

struct timeline {
	uint64_t step_ns; /* time between steps; doubles whenever every other step is dropped */
	VEC(struct timeline_step) steps;
};

/* Returns the time since the start at which the next step is due. */
uint64_t timeline_next_ns(const struct timeline *timeline);
void timeline_add(struct timeline *timeline, const struct segment *segment, uint64_t time_ns);
/*
 * Adds the bandwidth curves to @traffic. Each is scaled to match its region's total there, because
 * a running count misses unsampled executions and includes some stack accesses.
 */
void timeline_list(const struct timeline *timeline, const struct segment *segment,
		   struct traffic_result *traffic);
void timeline_deinit(struct timeline *timeline);
