#include "memmap/alloc_map.h"

#include <sys/param.h>

/* A page is divided into this many parts, and each belongs to the range that covers its middle. */
#define PAGE_PARTS 64

uint32_t alloc_map_add_name(struct alloc_map *alloc_map, char *name)
{
	vec_each(known, &alloc_map->names) {
		if (strcmp(*known, name) == 0) {
			free(name);
			return known - alloc_map->names.at;
		}
	}
	vec_push(&alloc_map->names, name);
	return alloc_map->names.count - 1;
}

void alloc_map_add_range(struct alloc_map *alloc_map, const struct layout *layout,
			 struct range range, uint32_t name)
{
	for (const struct area *area = layout_first(layout, range.start);
	     layout_within(layout, area, range); area++) {
		if (area->region == REGION_HEAP || area->region == REGION_ANON ||
		    area->region == REGION_STACK)
			vec_push(&alloc_map->ranges,
				 (int64_t)(MAX(range.start, area->range.start) - area->origin),
				 (int64_t)(MIN(range.end, area->range.end) - area->origin),
				 area->mapping, area->region, name);
	}
}

void alloc_map_deinit(struct alloc_map *alloc_map)
{
	vec_each(name, &alloc_map->names)
		free(*name);
	vec_free(&alloc_map->names);
	vec_free(&alloc_map->ranges);
}

/* The ranges that cover one page. Most pages lie in a single range, and need no @parts. */
struct page_coverage {
	const struct alloc_range *whole;
	const struct alloc_range **parts;
};

static void cover_page(struct page_coverage *coverage, const struct alloc_range *allocation,
		       int64_t page_start)
{
	const int64_t part_bytes = (int64_t)page_bytes() / PAGE_PARTS;

	if (allocation->start <= page_start &&
	    allocation->end >= page_start + PAGE_PARTS * part_bytes) {
		free(coverage->parts);
		*coverage = (struct page_coverage){ .whole = allocation };
		return;
	}
	if (!coverage->parts)
		coverage->parts = xcalloc(PAGE_PARTS, sizeof(const struct alloc_range *));
	for (int64_t part = MAX(allocation->start - page_start, 0) / part_bytes; part < PAGE_PARTS;
	     part++) {
		int64_t middle = page_start + part * part_bytes + part_bytes / 2;

		if (middle >= allocation->end)
			break;
		if (middle >= allocation->start)
			coverage->parts[part] = allocation;
	}
}

/* Returns a range with the name that covers the most parts of the page, or NULL. */
static const struct alloc_range *dominant_range(const struct page_coverage *coverage)
{
	const struct alloc_range *best = coverage->whole;
	int best_count = 0;

	for (int part = 0; coverage->parts && part < PAGE_PARTS && PAGE_PARTS - part > best_count;
	     part++) {
		const struct alloc_range *allocation = coverage->parts[part] ?: coverage->whole;
		int count = 0;

		for (int other = part; allocation && other < PAGE_PARTS; other++) {
			const struct alloc_range *second =
				coverage->parts[other] ?: coverage->whole;

			count += second && second->name == allocation->name;
		}
		if (count > best_count) {
			best_count = count;
			best = allocation;
		}
	}
	return best;
}

struct page_allocation *alloc_map_find_pages(const struct alloc_map *alloc_map,
					     const struct footprint *footprint)
{
	const int64_t bytes = (int64_t)page_bytes();
	const struct page *pages = footprint->pages.at;
	size_t count = footprint->pages.count;
	AUTO_FREE struct page_coverage *coverage = xcalloc(count, sizeof(*coverage));
	struct page_allocation *result = xcalloc(count, sizeof(*result));

	vec_each(allocation, &alloc_map->ranges) {
		struct page first = { (allocation->start & -bytes) / bytes, allocation->mapping,
				      .region = allocation->region };

		for (size_t i = footprint_search(footprint, &first);
		     i < count && pages[i].mapping == allocation->mapping &&
		     pages[i].region == allocation->region &&
		     pages[i].offset * bytes < allocation->end;
		     i++)
			cover_page(&coverage[i], allocation, pages[i].offset * bytes);
	}
	for (size_t i = 0; i < count; i++) {
		const struct alloc_range *allocation = dominant_range(&coverage[i]);

		/* A stack frame grows downward, so offsets count from its upper end. */
		if (allocation)
			result[i] = (struct page_allocation){
				alloc_map->names.at[allocation->name],
				pages[i].offset * bytes - (allocation->region == REGION_STACK ?
								   allocation->end :
								   allocation->start)
			};
		free(coverage[i].parts);
	}
	return result;
}
