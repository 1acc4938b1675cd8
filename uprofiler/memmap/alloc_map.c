#include "memmap/alloc_map.h"

#include <sys/param.h>

#include "util/text.h"

/* A page is divided into this many parts, and each belongs to the range that covers its middle. */
#define PAGE_PARTS 64

/* A call site with more callers than this is one object, since it is a general-purpose helper. */
#define MAX_CALLERS 12

/* Returns the depth at which two stacks first differ, or the length of both if they are equal. */
static size_t common_depth(const string_list *a, const string_list *b)
{
	size_t depth = 0;

	while (depth < MIN(a->count, b->count) && strcmp(a->at[depth], b->at[depth]) == 0)
		depth++;
	return depth;
}

uint32_t alloc_map_add_stack(struct alloc_map *alloc_map, string_list sites)
{
	vec_each(known, &alloc_map->stacks) {
		if (known->count == sites.count && common_depth(known, &sites) == sites.count) {
			string_list_deinit(&sites);
			return known - alloc_map->stacks.at;
		}
	}
	vec_append(&alloc_map->stacks, sites);
	return alloc_map->stacks.count - 1;
}

uint32_t alloc_map_add_name(struct alloc_map *alloc_map, char *name)
{
	string_list sites = { 0 };

	vec_push(&sites, name);
	return alloc_map_add_stack(alloc_map, sites);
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
	vec_each(stack, &alloc_map->stacks)
		string_list_deinit(stack);
	vec_free(&alloc_map->stacks);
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

/* Returns a range with the name that most of @owners[first] to @owners[end - 1] have, or NULL. */
static const struct alloc_range *busiest_range(const struct alloc_range **owners, size_t first,
					       size_t end)
{
	const struct alloc_range *best = NULL;
	size_t best_count = 0;

	for (size_t i = first; i < end; i++) {
		size_t count = 0;

		if (!owners[i] || (i > first && owners[i] == owners[i - 1]))
			continue;
		for (size_t j = i; j < end; j++)
			count += owners[j] && owners[j]->name == owners[i]->name;
		if (count > best_count) {
			best_count = count;
			best = owners[i];
		}
	}
	return best;
}

/* Sets @chosen[i] to the range that page i of the footprint is named for. */
static void choose_ranges(const struct alloc_map *alloc_map, const struct footprint *footprint,
			  const access_list *accesses, const struct alloc_range **chosen)
{
	const int64_t bytes = (int64_t)page_bytes();
	const struct page *pages = footprint->pages.at;
	size_t count = footprint->pages.count;
	AUTO_FREE struct page_coverage *coverage = xcalloc(count, sizeof(*coverage));
	AUTO_FREE const struct alloc_range **owners =
		xcalloc(accesses->count, sizeof(const struct alloc_range *));

	vec_each(allocation, &alloc_map->ranges) {
		struct page first = { (allocation->start & -bytes) / bytes, allocation->mapping,
				      .region = allocation->region };

		for (size_t i = footprint_search(footprint, &first);
		     i < count && pages[i].mapping == allocation->mapping &&
		     pages[i].region == allocation->region &&
		     pages[i].offset * bytes < allocation->end;
		     i++) {
			int64_t start = pages[i].offset * bytes;
			size_t end =
				accesses_search(accesses, i, MIN(allocation->end - start, bytes));

			cover_page(&coverage[i], allocation, start);
			for (size_t j = accesses_search(accesses, i, allocation->start - start);
			     j < end; j++)
				owners[j] = allocation;
		}
	}
	for (size_t i = 0; i < count; i++) {
		chosen[i] =
			busiest_range(owners, accesses_search(accesses, i, 0), accesses_search(accesses, i + 1, 0)) ?:
				dominant_range(&coverage[i]);
		free(coverage[i].parts);
	}
}

char *alloc_map_name_stack(const struct alloc_map *alloc_map, const bool *used, size_t index)
{
	const string_list *stack = &alloc_map->stacks.at[index];
	size_t depth = 0, callers = 1;

	for (size_t i = 0; i < alloc_map->stacks.count; i++) {
		size_t common =
			used[i] && i != index ? common_depth(stack, &alloc_map->stacks.at[i]) : 0;

		callers += common > 0;
		depth = MAX(depth, common);
	}
	if (!depth || depth >= stack->count || callers > MAX_CALLERS)
		return xstrdup(stack->at[0]);
	return xasprintf("%s from %s", stack->at[0], stack->at[depth]);
}

bool alloc_stack_has_name(const string_list *stack, const char *name)
{
	vec_each(site, stack) {
		AUTO_FREE char *raw = site == stack->at ?
					      xstrdup(*site) :
					      xasprintf("%s from %s", stack->at[0], *site);
		AUTO_FREE char *candidate = text_utf8(raw);

		if (strcmp(candidate, name) == 0)
			return true;
	}
	return false;
}

struct page_allocations alloc_map_find_pages(const struct alloc_map *alloc_map,
					     const struct footprint *footprint,
					     const access_list *accesses)
{
	size_t count = footprint->pages.count;
	AUTO_FREE const struct alloc_range **chosen =
		xcalloc(count, sizeof(const struct alloc_range *));
	AUTO_FREE bool *used = xcalloc(alloc_map->stacks.count, sizeof(*used));
	struct page_allocations result = { .pages = xcalloc(count, sizeof(*result.pages)) };

	choose_ranges(alloc_map, footprint, accesses, chosen);
	for (size_t i = 0; i < count; i++) {
		if (chosen[i])
			used[chosen[i]->name] = true;
	}
	for (size_t i = 0; i < alloc_map->stacks.count; i++)
		vec_push(&result.names, used[i] ? alloc_map_name_stack(alloc_map, used, i) : NULL);
	for (size_t i = 0; result.names.count && i < count; i++) {
		const struct alloc_range *range = chosen[i];

		/* A stack frame grows downward, so offsets count from its upper end. */
		if (range)
			result.pages[i] = (struct page_allocation){
				result.names.at[range->name],
				footprint->pages.at[i].offset * (int64_t)page_bytes() -
					(range->region == REGION_STACK ? range->end : range->start),
				&alloc_map->stacks.at[range->name]
			};
	}
	return result;
}

void page_allocations_deinit(struct page_allocations *allocations)
{
	free(allocations->pages);
	string_list_deinit(&allocations->names);
}
