#include "memmap/alloc_map.h"

#include <sys/param.h>

/* Each of so many parts of a page goes to the claim that has its middle. */
#define PARTS 64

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
			vec_push(&alloc_map->claims,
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
	vec_free(&alloc_map->claims);
}

/* Most pages have one owner, and need no parts. */
struct shares {
	const struct alloc_range *whole;
	const struct alloc_range **parts;
};

static void paint(struct shares *shares, const struct alloc_range *claim, int64_t page_start)
{
	const int64_t part_bytes = (int64_t)page_bytes() / PARTS;

	if (claim->start <= page_start && claim->end >= page_start + PARTS * part_bytes) {
		free(shares->parts);
		*shares = (struct shares){ .whole = claim };
		return;
	}
	if (!shares->parts)
		shares->parts = xcalloc(PARTS, sizeof(const struct alloc_range *));
	for (int64_t part = MAX(claim->start - page_start, 0) / part_bytes; part < PARTS; part++) {
		int64_t middle = page_start + part * part_bytes + part_bytes / 2;

		if (middle >= claim->end)
			break;
		if (middle >= claim->start)
			shares->parts[part] = claim;
	}
}

static const struct alloc_range *winner(const struct shares *shares)
{
	const struct alloc_range *best = shares->whole;
	int max = 0;

	for (int part = 0; shares->parts && part < PARTS && PARTS - part > max; part++) {
		const struct alloc_range *claim = shares->parts[part] ?: shares->whole;
		int count = 0;

		for (int other = part; claim && other < PARTS; other++) {
			const struct alloc_range *rival = shares->parts[other] ?: shares->whole;

			count += rival && rival->name == claim->name;
		}
		if (count > max) {
			max = count;
			best = claim;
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
	AUTO_FREE struct shares *shares = xcalloc(count, sizeof(*shares));
	struct page_allocation *result = xcalloc(count, sizeof(*result));

	vec_each(claim, &alloc_map->claims) {
		struct page first = { (claim->start & -bytes) / bytes, claim->mapping,
				      .region = claim->region };

		for (size_t i = footprint_search(footprint, &first);
		     i < count && pages[i].mapping == claim->mapping &&
		     pages[i].region == claim->region && pages[i].offset * bytes < claim->end;
		     i++)
			paint(&shares[i], claim, pages[i].offset * bytes);
	}
	for (size_t i = 0; i < count; i++) {
		const struct alloc_range *claim = winner(&shares[i]);

		/* A frame grows downward, from wherever its caller's ends. */
		if (claim)
			result[i] = (struct page_allocation){
				alloc_map->names.at[claim->name],
				pages[i].offset * bytes -
					(claim->region == REGION_STACK ? claim->end : claim->start)
			};
		free(shares[i].parts);
	}
	return result;
}
