#include "memmap/alloc_map.h"

#include <sys/param.h>

/* Each of so many parts of a page goes to the claim that has its middle. */
#define PARTS 64

uint32_t owners_add_name(struct owners *owners, char *name)
{
	vec_each(known, &owners->names) {
		if (strcmp(*known, name) == 0) {
			free(name);
			return known - owners->names.at;
		}
	}
	vec_push(&owners->names, name);
	return owners->names.count - 1;
}

void owners_claim(struct owners *owners, const struct layout *layout, struct range range,
		  uint32_t name)
{
	for (const struct area *area = layout_first(layout, range.start);
	     layout_within(layout, area, range); area++) {
		if (area->region == REGION_HEAP || area->region == REGION_ANON ||
		    area->region == REGION_STACK)
			vec_push(&owners->claims,
				 (int64_t)(MAX(range.start, area->range.start) - area->origin),
				 (int64_t)(MIN(range.end, area->range.end) - area->origin),
				 area->mapping, area->region, name);
	}
}

void owners_deinit(struct owners *owners)
{
	vec_each(name, &owners->names)
		free(*name);
	vec_free(&owners->names);
	vec_free(&owners->claims);
}

/* Most pages have one owner, and need no parts. */
struct shares {
	const struct claim *whole;
	const struct claim **parts;
};

static void paint(struct shares *shares, const struct claim *claim, int64_t page_start)
{
	const int64_t part_bytes = (int64_t)page_bytes() / PARTS;

	if (claim->start <= page_start && claim->end >= page_start + PARTS * part_bytes) {
		free(shares->parts);
		*shares = (struct shares){ .whole = claim };
		return;
	}
	if (!shares->parts)
		shares->parts = xcalloc(PARTS, sizeof(const struct claim *));
	for (int64_t part = MAX(claim->start - page_start, 0) / part_bytes; part < PARTS; part++) {
		int64_t middle = page_start + part * part_bytes + part_bytes / 2;

		if (middle >= claim->end)
			break;
		if (middle >= claim->start)
			shares->parts[part] = claim;
	}
}

static const struct claim *winner(const struct shares *shares)
{
	const struct claim *best = shares->whole;
	int most = 0;

	for (int part = 0; shares->parts && part < PARTS && PARTS - part > most; part++) {
		const struct claim *claim = shares->parts[part] ?: shares->whole;
		int count = 0;

		for (int other = part; claim && other < PARTS; other++) {
			const struct claim *rival = shares->parts[other] ?: shares->whole;

			count += rival && rival->name == claim->name;
		}
		if (count > most) {
			most = count;
			best = claim;
		}
	}
	return best;
}

struct owner *owners_of_pages(const struct owners *owners, const struct footprint *footprint)
{
	const int64_t bytes = (int64_t)page_bytes();
	const struct page *pages = footprint->pages.at;
	size_t count = footprint->pages.count;
	AUTO_FREE struct shares *shares = xcalloc(count, sizeof(*shares));
	struct owner *result = xcalloc(count, sizeof(*result));

	vec_each(claim, &owners->claims) {
		struct page first = { (claim->start & -bytes) / bytes, claim->mapping,
				      .region = claim->region };

		for (size_t i = footprint_search(footprint, &first);
		     i < count && pages[i].mapping == claim->mapping &&
		     pages[i].region == claim->region && pages[i].offset * bytes < claim->end;
		     i++)
			paint(&shares[i], claim, pages[i].offset * bytes);
	}
	for (size_t i = 0; i < count; i++) {
		const struct claim *claim = winner(&shares[i]);

		/* A frame grows downward, from wherever its caller's ends. */
		if (claim)
			result[i] = (struct owner){
				owners->names.at[claim->name],
				pages[i].offset * bytes -
					(claim->region == REGION_STACK ? claim->end : claim->start)
			};
		free(shares[i].parts);
	}
	return result;
}
