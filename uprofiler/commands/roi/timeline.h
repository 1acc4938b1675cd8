/* The regions' running counts over time, in a bounded number of steps however long the run. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/segment.h"

struct timeline_step {
	uint64_t time_ns; /* from the start */
	size_t regions;
	double *bytes; /* so far, for each of them */
};

struct timeline {
	uint64_t step_ns; /* doubles when there are too many */
	VEC(struct timeline_step) steps;
};

/* When the next step is due. */
uint64_t timeline_next_ns(const struct timeline *timeline);
void timeline_add(struct timeline *timeline, const struct segment *segment, uint64_t time_ns);
/* Scales each curve to its region's bytes in @traffic, which allow for sampling and the stack. */
void timeline_list(const struct timeline *timeline, const struct segment *segment,
		   struct traffic_result *traffic);
void timeline_deinit(struct timeline *timeline);
