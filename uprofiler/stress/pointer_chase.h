/* A chase through every Nth page of a buffer, which is how one color of a pool is reached. */
#pragma once

#include <stdint.h>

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
