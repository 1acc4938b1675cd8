/* Who owns the bytes of the heap, of anonymous mappings and of the stack, under names that last. */
#pragma once

#include "memmap/footprint.h"

struct alloc_range {
	int64_t start, end; /* in bytes from the mapping's page 0 */
	mapping_id mapping;
	uint8_t region;
	uint32_t name;
};

/* All zeroes is nobody. */
struct alloc_map {
	VEC(char *) names;
	VEC(struct alloc_range) claims; /* a later one replaces what it overlaps */
};

/* Takes over @name, and returns its index. */
uint32_t alloc_map_add_name(struct alloc_map *alloc_map, char *name);
void alloc_map_add_range(struct alloc_map *alloc_map, const struct layout *layout,
			 struct range range, uint32_t name);
void alloc_map_deinit(struct alloc_map *alloc_map);

struct page_allocation {
	const char *name; /* or NULL */
	int64_t offset_bytes; /* of the page, in one of that owner's claims */
};

/* For each page of @footprint, the name that has most of it. For the caller to free. */
struct page_allocation *alloc_map_find_pages(const struct alloc_map *alloc_map,
					     const struct footprint *footprint);
