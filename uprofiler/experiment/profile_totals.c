#include "experiment/profile_totals.h"

#include <inttypes.h>
#include <math.h>

const char *const grouping_names[] = { "default", "page", "object", "region", NULL };

/* Returns the name of the total that @page belongs to. */
static char *name_of(const struct profile *profile, const struct page_record *page,
		     enum grouping grouping, bool across_builds)
{
	bool in_program = page->region == REGION_TEXT || page->region == REGION_DATA;
	const char *mapping =
		in_program && across_builds ? region_names[page->region] : page->mapping;

	if (grouping == BY_REGION)
		return xstrdup(region_names[page->region]);
	if (grouping == BY_PAGE && (!across_builds || !page->object))
		return xasprintf("%s%+" PRId64, mapping, page->offset);
	if (!page->object)
		return xstrdup(mapping);

	AUTO_FREE char *object = page->region == REGION_LIBS ?
					 xasprintf("%s in %s", page->object, mapping) :
					 xstrdup(page->object);

	return grouping == BY_OBJECT ?
		       xstrdup(object) :
		       xasprintf("%s%+.0f", object,
				 ceil((double)page->object_offset_bytes /
				      fmax((double)profile->head.machine.page_bytes, 1)) +
					 0.0);
}

int total_by_name(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return strcmp(a->name, b->name) ?: ORDER(a->region, b->region);
}

static int by_share(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return ORDER(b->share, a->share)		       ?:
		       ORDER(b->impact.value, a->impact.value) ?:
								 total_by_name(a, b);
}

/*
 * Adds @part to @sum, and frees its name. Single pages are measured in different trials, so their
 * errors are independent and add in quadrature.
 */
static void merge(struct total *sum, struct total *part)
{
	sum->impact.value += part->impact.value;
	sum->margin = hypot(sum->margin, part->margin);
	sum->below += part->below;
	sum->above += part->above;
	sum->pages += part->pages;
	sum->significant_pages += part->significant_pages;
	sum->share += part->share;
	free(part->name);
}

static struct total total_of_page(const struct page_record *page, enum grouping grouping)
{
	struct total total = { .region = page->region,
			       .pages = 1,
			       .significant_pages = page_weight(page) > 0,
			       .impact = page->impact };
	/*
	 * The bounds of one page in a group also bound the sum of the group's pages, so in a sum
	 * each page contributes 1 / group_pages of them.
	 */
	double parts = grouping == BY_PAGE ? 1 : (double)page->group_pages;

	if (page->group_pages < 2) {
		total.margin = page->impact.high - page->impact.value;
		return total;
	}
	total.below = page->impact.value - page->impact.low / parts;
	total.above = page->impact.high / parts - page->impact.value;
	return total;
}

total_list totals_of(const struct profile *profile, enum grouping grouping, bool across_builds)
{
	total_list totals = { 0 };
	double weight = 0;
	size_t kept = 0;

	vec_each(page, &profile->pages)
		weight += page_weight(page);
	vec_each(page, &profile->pages) {
		struct total total = total_of_page(page, grouping);

		total.name = name_of(profile, page, grouping, across_builds);
		total.share = weight > 0 ? page_weight(page) / weight : 0;
		vec_append(&totals, total);
	}
	vec_sort(&totals, total_by_name);
	vec_each(total, &totals) {
		if (kept && total_by_name(&totals.at[kept - 1], total) == 0)
			merge(&totals.at[kept - 1], total);
		else
			totals.at[kept++] = *total;
	}
	totals.count = kept;
	vec_each(total, &totals) {
		total->impact.low = total->impact.value - total->margin - total->below;
		total->impact.high = total->impact.value + total->margin + total->above;
	}
	vec_sort(&totals, by_share);
	return totals;
}

void totals_deinit(total_list *totals)
{
	vec_each(total, totals)
		free(total->name);
	vec_free(totals);
}
