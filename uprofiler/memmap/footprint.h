/* The pages that the call touches, under names that hold in every run. */
#pragma once

#include "memmap/layout.h"

struct page {
	int64_t offset;
	mapping_id mapping;
	uint8_t region;
	bool written; /* needs a frame of its own before the clock starts */
	bool anonymous;
	bool shared;
	bool certain; /* known to be touched, and not merely present */
};

struct footprint {
	VEC(struct page) pages;
};

/* Sorts the pages by name, and merges those listed twice. All else here relies on that. */
void footprint_sort(struct footprint *footprint);

/* The index of the first page whose name is not below that of @key. */
size_t footprint_search(const struct footprint *footprint, const struct page *key);
/* The page with the name of @key, or NULL. */
const struct page *footprint_find(const struct footprint *footprint, const struct page *key);

/* Consecutive pages of a footprint that lie in one area. */
struct page_cursor {
	const struct footprint *footprint;
	const struct layout *layout;
	struct range range;
	const struct area *area;
	size_t index, end;
	remote_addr address;
};

/* Visits the pages that @layout has in measurable areas of @range, in order of address. */
struct page_cursor footprint_cursor(const struct footprint *footprint, const struct layout *layout,
				    struct range range);
/* Moves to the next page, or at first to the first. False after the last. */
bool page_cursor_next(struct page_cursor *cursor);

#define EVERYWHERE ((struct range){ 0, UINT64_MAX })
