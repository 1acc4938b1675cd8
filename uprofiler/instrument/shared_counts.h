/*
 * Reads the segment, the shared memory in which instrumented programs publish their counts (see
 * bbprof/roi_layout.h). A program with a wild pointer can write anything there, so every offset and
 * size is checked, and invalid records are skipped.
 */
#pragma once

#include "bbprof/roi_layout.h"
#include "util/error.h"
#include "util/vec.h"

/* A validated private copy of a struct bbprof_chart: what one source file's counters mean. */
struct counter_metadata {
	uint32_t block_count, term_count;
	uint64_t counter_words; /* number of counter words that the terms refer to */
	const struct bbprof_block *blocks;
	const struct bbprof_term *terms;
	const char *strings;
	char copy[]; /* storage for the three tables above */
};

/* One code region on one thread. */
struct region_stats {
	const struct bbprof_tally *shared;
	const struct bbprof_process *process;
	size_t region; /* index into segment.regions */
	uint64_t bytes; /* running count at the last poll */
	uint64_t changed_ns; /* time of the last poll at which the running count had changed */
};

/* The counters of one source file, for one set of open regions on one thread. */
struct counter_block {
	const struct bbprof_sheet *shared;
	size_t metadata; /* index into segment.metadata */
	VEC(size_t) region_stats; /* the open regions, as indexes into segment.region_stats */
};

/* Maps a record's offset in the segment to its index in one of the vectors of struct segment. */
struct segment_entry {
	uint64_t offset;
	size_t index;
};

typedef VEC(struct segment_entry) segment_index;
typedef VEC(char *) segment_names;

struct segment {
	int fd;
	struct bbprof_segment *shared;
	uint64_t bytes, newest; /* size; offset of the newest record read so far */
	bool damaged; /* an invalid record was found */
	VEC(const struct bbprof_process *) processes; /* one for each copy of the runtime */
	segment_names regions; /* all regions in the programs, entered or not */
	segment_names unmatched; /* names from --roi that some source file does not define */
	segment_names uncounted; /* functions that the pass could not clone */
	VEC(struct counter_metadata *) metadata;
	VEC(struct region_stats) region_stats;
	VEC(struct counter_block) counter_blocks;
	segment_index metadata_index, region_stats_index;
};

/* Creates an empty segment. The caller must call segment_deinit() even after a failure. */
FALLIBLE segment_init(struct segment *segment);
void segment_deinit(struct segment *segment);
/* Reads the new records, and updates each region's running count. @now_ns is the current time. */
void segment_poll(struct segment *segment, uint64_t now_ns);
/* Reads the new records, and returns the total running count of all regions. */
uint64_t segment_poll_bytes(struct segment *segment);
/* Returns the environment entry NAME=VALUE that leads to the segment. The caller frees it. */
char *segment_variable(const struct segment *segment);
