/*
 * The data that instrumented code shares with the runtime. The pass builds these structures member
 * by member, so it must be changed together with them.
 */
#pragma once

#include <stdint.h>

#include "bbprof/roi_layout.h"

/* The limit on source files in a process, which sizes each table of counter blocks. */
#define RT_MAX_MODULES 65536
/* The direct-mapped cache of clones: index = (address >> RT_CLONE_SHIFT) % RT_CACHED_CLONES. */
#define RT_CACHED_CLONES 2048
#define RT_CLONE_SHIFT 4
/* Throttling counts a long access as one access for each cache line of this size. */
#define RT_LINE_BYTES 64

/* A function and its clone, the copy of it that has counters. */
struct rt_clone {
	void *plain, *counting;
};

/* The descriptor of one source file. Every member has 64 bits. */
struct rt_module {
	uint64_t id; /* 0 until the module is loaded */
	uint64_t whole_program; /* compiled with --all */
	uint64_t counter_words; /* size of the counters in 64-bit words */
	const void *metadata; /* a struct bbprof_chart without its record header */
	uint64_t metadata_bytes;
	const struct rt_clone *clones;
	uint64_t clone_count;
	const char *names; /* the contents of a BBPROF_NAMES record */
	uint64_t names_bytes;
	struct bbprof_sheet *discard_block; /* receives the counts that are to be discarded */
	/* The rest is private to the runtime. */
	uint64_t metadata_offset; /* offset of the metadata in the segment, or 0 */
	struct rt_module *unindexed; /* next module whose clones are not in the hash table */
};

/* A region's name in one source file, with its cached ID. */
struct rt_site {
	uint64_t region; /* the ID, or 0 until the first use */
	const char *name;
};

/* Why bbprof_rt_end() is called. */
enum rt_ending {
	RT_ENDED, /* the end marker was reached */
	RT_UNWOUND, /* an exception left the region */
	RT_LEFT_OPEN, /* the function returned, or the region began again, without an end marker */
	RT_NEVER_BEGUN, /* the end marker was reached without a begin marker */
};

/* The C library function whose reads bbprof_rt_scan() is to measure. */
enum rt_scan {
	RT_SCAN_MEMCMP,
	RT_SCAN_STRNCMP,
	RT_SCAN_STRNCASECMP,
	RT_SCAN_STRNLEN,
	RT_SCAN_STRCHR, /* the second operand is the pointer that the function returned */
};
