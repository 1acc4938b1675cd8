/*
 * Decodes counters with their metadata, and splits a region's traffic by function and basic block.
 */
#pragma once

#include "commands/roi/result.h"
#include "instrument/shared_counts.h"

/* One source file's counters for one region, summed over all threads. */
struct code_part {
	size_t region, metadata; /* indexes into the segment's vectors */
	double *counters;
};

struct code_breakdown {
	const struct segment *segment;
	VEC(struct code_part) parts;
};

/* Returns the total traffic that @counter_block has counted. */
struct traffic_sums code_breakdown_sum(const struct segment *segment,
				       const struct counter_block *counter_block);
/* Adds the counters of @counter_block, multiplied by @scale, to those of @region. */
void code_breakdown_add(struct code_breakdown *code, const struct counter_block *counter_block,
			size_t region, double scale);
/* Adds the records of the functions, the basic blocks and the uncounted calls to @traffic. */
void code_breakdown_list(const struct code_breakdown *code, struct traffic_result *traffic);
void code_breakdown_deinit(struct code_breakdown *code);
