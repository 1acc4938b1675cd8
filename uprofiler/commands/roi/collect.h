/* Turns the counters in a segment into the records of a result. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/shared_counts.h"

struct collect_spec {
	uint64_t now_ns;
	int pid; /* a process known to have run until now_ns, even if its counts stood still */
	double instruction_ns; /* from estimate_instruction_ns() */
	const char *const *events; /* the names of the perf events; ends with NULL */
	bool by_code; /* also list functions, basic blocks and uncounted calls */
};

/* Fills all lists of @traffic except the timeline. */
void traffic_collect(const struct segment *segment, const struct collect_spec *spec,
		     struct traffic_result *traffic);
