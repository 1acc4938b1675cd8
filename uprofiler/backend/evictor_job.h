/* The memory through which the tracer controls the evictor. The payload includes this too. */
#pragma once

#include <stdint.h>

enum evictor_state {
	EVICTOR_STARTING,
	EVICTOR_FLUSHING,
	EVICTOR_PAUSED, /* the list of pages may be changed */
};

/* Written by the evictor alone. */
struct evictor_report {
	uint64_t state;
	uint64_t pages_flushed;
	uint64_t flush_ticks; /* time spent flushing */
	uint64_t stalled_ticks; /* time spent off its core */
	uint64_t last_ticks; /* value of the cycle counter after the last flushed page */
};

struct evictor_job {
	struct evictor_report report;
	uint64_t wanted_state;
	uint64_t page_bytes;
	uint32_t line_bytes, flush_variant;
	uint64_t stall_ticks; /* a flush that takes over 8 * quickest + this was interrupted */
	uint64_t idle_ticks; /* length of the idle period after every few passes */
	uint64_t decoys, decoy_count; /* address and number of the pages that pad the list */
	uint64_t count; /* number of page addresses that follow this structure */
};
