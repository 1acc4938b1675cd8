/*
 * Finds the colors of a cache from timing alone, with eviction sets of whole pages. It touches no
 * memory itself, so tests run it on a simulated cache.
 *
 * For each color, binary searches gather pages that together evict a chosen page, and these then
 * tell which others have that color. Noise only adds misses, so a miss counts only if it
 * repeats while the core is quiet. The result is accepted only if the colors divide the pages
 * without gaps or overlaps.
 */
#pragma once

#include "stats/random.h"
#include "util/error.h"
#include "util/vec.h"

#define COLOR_UNKNOWN UINT32_MAX

typedef VEC(char *) page_list;

struct found_color {
	page_list eviction_set; /* twice as many pages as it takes to evict one of this color */
	page_list witnesses; /* other pages of this color, for checks */
};

struct color_search {
	/* Set by the caller. */

	/* Caches the @count @pages, reads all of @set, and then times the access to each page. */
	void (*probe)(void *context, const page_list *set, char *const *pages, size_t count,
		      double *ticks);
	void *context;
	page_list pages; /* at least COLOR_SEARCH_CACHES times @cache_pages */
	size_t cache_pages; /* the size of the cache */
	size_t inner_pages; /* enough pages to evict the next inner cache */
	struct random random;
	uint64_t deadline_ns;

	/* The result. */
	double threshold_ticks; /* a slower access is a miss */
	VEC(struct found_color) colors;
};

#define COLOR_SEARCH_CACHES 10

/* Finds the colors, or fails with STATUS_MACHINE. It may then be run again. */
FALLIBLE color_search_run(struct color_search *search);
/* Returns whether the eviction sets still sort the witnesses as they did. */
bool color_search_check(const struct color_search *search);
/* Sets @colors[i] to @color for each of the @count @pages that has it, and is still COLOR_UNKNOWN.
 */
void color_search_label(const struct color_search *search, uint32_t color, char *const *pages,
			size_t count, uint32_t *colors);
void color_search_deinit(struct color_search *search);
