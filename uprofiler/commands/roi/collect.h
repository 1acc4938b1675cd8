/* Turns the counters in a segment into records. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/segment.h"

struct collect_spec {
	uint64_t now_ns;
	int pid; /* of a process that has run until now, even if it gave no sign of life */
	double instruction_ns;
	const char *const *events; /* ends with NULL */
	bool by_code; /* also functions, blocks and unseen calls */
};

/* Fills the lists of @traffic but for its timeline. */
void traffic_collect(const struct segment *segment, const struct collect_spec *spec,
		     struct traffic_result *traffic);
