/*
 * The pages that the measured call touches. A page's name is its mapping, region and offset, which
 * unlike its address are the same in every run.
 */
#pragma once

#include "memmap/layout.h"

struct page {
	int64_t offset; /* in pages from the mapping's page 0 */
	mapping_id mapping;
	uint8_t region;
	bool written; /* the page needs a frame of its own before the clock starts */
	bool anonymous;
	bool shared;
	bool executable;
	bool present_at_entry; /* it had a frame before the call */
	bool certain; /* known to be touched, and not merely present */
};

struct footprint {
	VEC(struct page) pages;
};

/* An access to the footprint that was seen while the call ran. */
struct access {
	uint32_t page; /* an index into the footprint */
	uint32_t offset_bytes;
};

/* Sorted by page, and then by offset. */
typedef VEC(struct access) access_list;

void accesses_sort(access_list *accesses);
/* Returns the index of the first access that is not before @offset_bytes in page @page. */
size_t accesses_search(const access_list *accesses, size_t page, int64_t offset_bytes);

/* Appends each page of process @tid, whose layout is @layout, that has a frame of its own. */
FALLIBLE footprint_add_private(struct footprint *footprint, const struct layout *layout, pid_t tid);
/* Sorts the pages by name and merges duplicates. The functions below need a sorted footprint. */
void footprint_sort(struct footprint *footprint);

/* Returns the index of the first page whose name does not sort before that of @key. */
size_t footprint_search(const struct footprint *footprint, const struct page *key);
/* Returns the page that has the same name as @key, or NULL. */
const struct page *footprint_find(const struct footprint *footprint, const struct page *key);

/* An iterator over a footprint's pages. Those from @index up to @end lie in the current @area. */
struct page_cursor {
	const struct footprint *footprint;
	const struct layout *layout;
	struct range range;
	const struct area *area;
	size_t index, end;
	remote_addr address;
};

/* Returns a cursor over the pages in the measurable areas of @range, in order of address. */
struct page_cursor footprint_cursor(const struct footprint *footprint, const struct layout *layout,
				    struct range range);
/* Advances to the next page; the first call gives the first. Returns false after the last. */
bool page_cursor_next(struct page_cursor *cursor);

#define EVERYWHERE ((struct range){ 0, UINT64_MAX })
