/* Reads counters by their chart, and breaks a region's traffic down by function and block. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/segment.h"

/* One source file's counters for one region, over all threads. */
struct code_part {
	size_t region, metadata;
	double *counters;
};

struct code {
	const struct segment *segment;
	VEC(struct code_part) parts;
};

struct traffic_sums code_sum_counter_block(const struct segment *segment,
					   const struct counter_block *counter_block);
void code_add_counter_block(struct code *code, const struct counter_block *counter_block,
			    size_t region, double scale);
/* Adds the functions, the blocks and the unseen calls to @traffic. */
void code_list(const struct code *code, struct traffic_result *traffic);
void code_deinit(struct code *code);
