#include "memmap/footprint.h"

#include <sys/param.h>

#include "memmap/pagemap.h"

struct area_scan {
	struct footprint *footprint;
	const struct area *area;
};

static void add_if_private(void *context, remote_addr address, uint64_t entry)
{
	const struct area_scan *scan = context;

	if (pagemap_is_private(entry))
		vec_push(&scan->footprint->pages, area_offset(scan->area, address),
			 scan->area->mapping, .region = scan->area->region);
}

struct error *footprint_add_private(struct footprint *footprint, const struct layout *layout,
				    pid_t tid)
{
	AUTO_CLOSE int pagemap = -1;

	TRY(pagemap_open(tid, &pagemap));
	vec_each(area, &layout->areas) {
		if (area_is_measurable(area))
			TRY(pagemap_for_each_present(pagemap, area->range, add_if_private,
						     &(struct area_scan){ footprint, area }));
	}
	return NULL;
}

static int by_name(const void *left, const void *right)
{
	const struct page *a = left, *b = right;

	return ORDER(a->mapping, b->mapping)	   ?:
		       ORDER(a->region, b->region) ?:
						     ORDER(a->offset, b->offset);
}

void footprint_sort(struct footprint *footprint)
{
	struct page *last = NULL;

	vec_sort(&footprint->pages, by_name);
	vec_each(page, &footprint->pages) {
		if (last && by_name(last, page) == 0) {
			last->written |= page->written;
			last->anonymous |= page->anonymous;
			last->executable |= page->executable;
			last->present_at_entry |= page->present_at_entry;
			last->certain |= page->certain;
		} else {
			last = last ? last + 1 : page;
			*last = *page;
		}
	}
	footprint->pages.count = last ? last - footprint->pages.at + 1 : 0;
}

size_t footprint_search(const struct footprint *footprint, const struct page *key)
{
	size_t low = 0, high = footprint->pages.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_name(&footprint->pages.at[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct page *footprint_find(const struct footprint *footprint, const struct page *key)
{
	size_t index = footprint_search(footprint, key);

	if (index == footprint->pages.count || by_name(&footprint->pages.at[index], key) != 0)
		return NULL;
	return &footprint->pages.at[index];
}

struct page_cursor footprint_cursor(const struct footprint *footprint, const struct layout *layout,
				    struct range range)
{
	return (struct page_cursor){ footprint, layout, .range = range };
}

static size_t index_at(const struct page_cursor *cursor, remote_addr address)
{
	const struct area *area = cursor->area;

	return footprint_search(cursor->footprint,
				&(struct page){ area_offset(area, address), area->mapping,
						.region = area->region });
}

bool page_cursor_next(struct page_cursor *cursor)
{
	for (cursor->index++; cursor->index >= cursor->end;) {
		const struct area *area = cursor->area ?
						  cursor->area + 1 :
						  layout_first(cursor->layout, cursor->range.start);

		if (!layout_within(cursor->layout, area, cursor->range))
			return false;
		cursor->area = area;
		if (!area_is_measurable(area))
			continue;
		cursor->index = index_at(cursor, MAX(area->range.start, cursor->range.start));
		cursor->end = index_at(cursor, MIN(area->range.end, cursor->range.end));
	}
	cursor->address = cursor->area->origin +
			  cursor->footprint->pages.at[cursor->index].offset * page_bytes();
	return true;
}

static int by_place(const void *left, const void *right)
{
	const struct access *a = left, *b = right;

	return ORDER(a->page, b->page) ?: ORDER(a->offset_bytes, b->offset_bytes);
}

void accesses_sort(access_list *accesses)
{
	vec_sort(accesses, by_place);
}

size_t accesses_search(const access_list *accesses, size_t page, int64_t offset_bytes)
{
	struct access key = { page, offset_bytes > 0 ? offset_bytes : 0 };
	size_t low = 0, high = accesses->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_place(&accesses->at[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
