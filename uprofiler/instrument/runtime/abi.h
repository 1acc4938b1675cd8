/* What instrumented code expects of the runtime. The pass builds these structures by hand. */
#pragma once

#include <stdint.h>

#include "bbprof/roi_layout.h"

#define RT_MAX_MODULES 65536
#define RT_CACHED_CLONES 2048
#define RT_CLONE_SHIFT 4
/* For throttling, a longer access counts once for each so many bytes. */
#define RT_LINE_BYTES 64

/* A function, and its copy that counts. */
struct rt_clone {
	void *plain, *counting;
};

/* One source file. Every member has 64 bits. */
struct rt_module {
	uint64_t id; /* 0 until it is loaded */
	uint64_t whole_program;
	uint64_t counters;
	const void *chart; /* without the record's header */
	uint64_t chart_bytes;
	const struct rt_clone *clones;
	uint64_t clone_count;
	const char *names;
	uint64_t names_bytes;
	struct bbprof_sheet *spare; /* takes the counts that nobody wants */
	/* The runtime's own. */
	uint64_t published_chart;
	struct rt_module *unindexed;
};

/* A region's name in one source file. */
struct rt_site {
	uint64_t region; /* 0 until it is first used */
	const char *name;
};

enum rt_ending {
	RT_ENDED,
	RT_UNWOUND,
	RT_LEFT_OPEN,
	RT_NEVER_BEGUN,
};

/* How many bytes of its operands a string function looks at. */
enum rt_scan {
	RT_SCAN_MEMCMP,
	RT_SCAN_STRNCMP,
	RT_SCAN_STRNCASECMP,
	RT_SCAN_STRNLEN,
	RT_SCAN_STRCHR, /* the second operand is its result */
};
