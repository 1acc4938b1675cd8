/* Loops that go through memory a cache line at a time. */
#pragma once

#include <stdint.h>

#define ACCESS_LINE_BYTES 64

enum access_op {
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_MODIFY,
};

/* Ends with NULL. */
extern const char *const access_op_names[];

/* Touches one word of each line, which is enough to move the line. */
void access_sweep(enum access_op op, char *start, uint64_t bytes);

/* Loads that each need the one before, in an order that no prefetcher can follow. */
struct chain {
	char *start;
	uint64_t pages, stride_pages;
};

/* Writes a cycle through every line of the chain's pages. */
void chain_link(const struct chain *chain);
/* The counter's ticks for each load of one lap. */
double chain_lap_ticks(const struct chain *chain);
/* Takes every line out of the caches. */
void chain_flush(const struct chain *chain);
