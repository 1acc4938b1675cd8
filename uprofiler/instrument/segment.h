/*
 * The reading side of the shared memory. A program with a wild pointer can write anything there,
 * so each offset and size is checked, and a record that fails is left out.
 */
#pragma once

#include "bbprof/roi_layout.h"
#include "util/error.h"
#include "util/vec.h"

/* A checked copy. */
struct counter_metadata {
	uint32_t block_count, term_count;
	uint64_t counters; /* that its terms use */
	const struct bbprof_block *blocks;
	const struct bbprof_term *terms;
	const char *strings;
	char copy[];
};

struct region_stats {
	const struct bbprof_tally *shared;
	const struct bbprof_process *process;
	size_t region; /* among the segment's */
	uint64_t bytes; /* running, as last polled */
	uint64_t changed_ns; /* when that last grew */
};

struct counter_block {
	const struct bbprof_sheet *shared;
	size_t metadata;
	VEC(size_t) region_stats; /* that it counts for */
};

struct segment_entry {
	uint64_t offset;
	size_t index;
};

typedef VEC(struct segment_entry) segment_index;
typedef VEC(char *) segment_names;

struct segment {
	int fd;
	struct bbprof_segment *shared;
	uint64_t bytes, newest;
	bool damaged;
	VEC(const struct bbprof_process *) processes; /* one for each copy of the runtime */
	segment_names regions; /* that the programs have, whether or not they entered them */
	segment_names wanted; /* functions that --roi has named */
	segment_names uncounted; /* functions that the pass could not copy */
	VEC(struct counter_metadata *) metadata;
	VEC(struct region_stats) region_stats;
	VEC(struct counter_block) counter_blocks;
	segment_index counter_metadata_index, region_stats_index;
};

/* Needs segment_deinit() even after a failure. */
FALLIBLE segment_init(struct segment *segment);
void segment_deinit(struct segment *segment);
/* Takes in the new records, and the running counts as of @now_ns. */
void segment_poll(struct segment *segment, uint64_t now_ns);
/* Takes in the new records, and returns the running count of all regions together. */
uint64_t segment_poll_bytes(struct segment *segment);
/* NAME=VALUE, by which a program finds it. For the caller to free. */
char *segment_variable(const struct segment *segment);
