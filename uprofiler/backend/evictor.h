/* The memory through which the tracer steers the evictor. Shared with the evictor's payload. */
#pragma once

#include <stdint.h>

enum evictor_state {
	EVICTOR_STARTING,
	EVICTOR_SWEEPING,
	EVICTOR_PAUSED, /* the list of pages may be changed */
};

/* Written by the evictor alone. */
struct evictor_report {
	uint64_t state;
	uint64_t pages_flushed;
	uint64_t swept_ticks; /* spent flushing */
	uint64_t stalled_ticks; /* spent off its core */
	uint64_t last_ticks; /* the counter after the last page */
};

struct evictor_job {
	struct evictor_report report;
	uint64_t wanted_state;
	uint64_t page_bytes;
	uint32_t line_bytes, flush_variant;
	uint64_t stall_ticks; /* a page that takes this much longer than usual was interrupted */
	uint64_t rest_ticks;
	uint64_t decoys, decoy_count; /* pages that only the evictor uses */
	uint64_t count; /* of the addresses that follow this structure */
};
