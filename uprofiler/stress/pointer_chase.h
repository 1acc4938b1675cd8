/* A chase through every Nth page of a buffer, which is how one color of a pool is reached. */
#pragma once

#include <stdint.h>

/* Loads that each need the one before, in an order that no prefetcher can follow. */
struct pointer_chase {
	char *start;
	uint64_t pages, stride_pages;
};

/* Writes a cycle through every line of the chain's pages. */
void pointer_chase_link(const struct pointer_chase *chain);
/* The counter's ticks for each load of one lap. */
double pointer_chase_iteration_ticks(const struct pointer_chase *chain);
/* Takes every line out of the caches. */
void pointer_chase_flush(const struct pointer_chase *chain);
