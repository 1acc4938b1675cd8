/*
 * Records which call site or stack frame allocated each range of the heap, of anonymous mappings
 * and of the stack. Ranges are relative to their mapping, so they hold in every run.
 */
#pragma once

#include "memmap/footprint.h"
#include "util/string_list.h"

struct alloc_range {
	int64_t start, end; /* in bytes from the mapping's page 0 */
	mapping_id mapping;
	uint8_t region;
	uint32_t name; /* an index into alloc_map.stacks */
};

/* A zeroed map is empty. */
struct alloc_map {
	VEC(string_list) stacks; /* each is a call site and its callers, or the name of a frame */
	VEC(struct alloc_range) ranges; /* a later range overrides the ranges that it overlaps */
};

/* These take ownership of their argument, and return its index. Equal stacks share an index. */
uint32_t alloc_map_add_stack(struct alloc_map *alloc_map, string_list sites);
uint32_t alloc_map_add_name(struct alloc_map *alloc_map, char *name);
void alloc_map_add_range(struct alloc_map *alloc_map, const struct layout *layout,
			 struct range range, uint32_t name);
void alloc_map_deinit(struct alloc_map *alloc_map);

struct page_allocation {
	const char *name; /* NULL if no recorded allocation covers the page */
	/* The page's offset from that allocation's start, or from a frame's end. */
	int64_t offset_bytes;
	const string_list *stack; /* the call stack behind the name */
};

struct page_allocations {
	struct page_allocation *pages; /* one for each page of the footprint */
	string_list names; /* by stack; NULL for a stack that no page is named for */
};

/*
 * Names each page of @footprint for the allocation in it that has the most @accesses, or without
 * any, for the one that covers most of it. If several call stacks end in one call site, their names
 * also have the caller in which they differ: "make (a.c:5) from main (a.c:20)".
 */
struct page_allocations alloc_map_find_pages(const struct alloc_map *alloc_map,
					     const struct footprint *footprint,
					     const access_list *accesses);
void page_allocations_deinit(struct page_allocations *allocations);
/* Returns whether alloc_map_find_pages() could give @name to an allocation with this @stack. */
bool alloc_stack_has_name(const string_list *stack, const char *name);
/* Returns the name of stack @index, which tells it from the other stacks that are @used. */
char *alloc_map_name_stack(const struct alloc_map *alloc_map, const bool *used, size_t index);
