/* A pointer chase through every Nth page of a buffer. The stride keeps it in one cache color. */
#pragma once

#include <stdint.h>

/* Each load depends on the previous one, in an order that no prefetcher can follow. */
struct pointer_chase {
	char *start;
	uint64_t pages, stride_pages;
};

/* Links all cache lines of the pages into one random cycle. */
void pointer_chase_link(const struct pointer_chase *chase);
/* Follows the cycle once, and returns the mean counter ticks per load. */
double pointer_chase_iteration_ticks(const struct pointer_chase *chase);
/* Flushes every line of the cycle from the caches. */
void pointer_chase_flush(const struct pointer_chase *chase);
