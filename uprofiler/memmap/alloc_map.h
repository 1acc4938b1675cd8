/*
 * Records which call site or stack frame allocated each range of the heap, of anonymous mappings
 * and of the stack. Ranges are relative to their mapping, so they hold in every run.
 */
#pragma once

#include "memmap/footprint.h"

struct alloc_range {
	int64_t start, end; /* in bytes from the mapping's page 0 */
	mapping_id mapping;
	uint8_t region;
	uint32_t name; /* an index into alloc_map.names */
};

/* A zeroed map is empty. */
struct alloc_map {
	VEC(char *) names;
	VEC(struct alloc_range) ranges; /* a later range overrides the ranges that it overlaps */
};

/* Takes ownership of @name and returns its index. Equal names share an index. */
uint32_t alloc_map_add_name(struct alloc_map *alloc_map, char *name);
void alloc_map_add_range(struct alloc_map *alloc_map, const struct layout *layout,
			 struct range range, uint32_t name);
void alloc_map_deinit(struct alloc_map *alloc_map);

struct page_allocation {
	const char *name; /* NULL if no recorded allocation covers the page */
	/* The page's offset from that allocation's start, or from a frame's end. */
	int64_t offset_bytes;
};

/*
 * Returns, for each page of @footprint, the name that covers most of it. The caller frees the
 * array.
 */
struct page_allocation *alloc_map_find_pages(const struct alloc_map *alloc_map,
					     const struct footprint *footprint);
