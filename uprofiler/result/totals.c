#include "result/totals.h"

#include <inttypes.h>
#include <math.h>

const char *const grouping_names[] = { "default", "page", "object", "region", NULL };

static char *name_of(const struct result *profile, const struct page_record *page,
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
				      fmax((double)profile->machine.page_bytes, 1)) +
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

/* Pages are measured in different trials, so their errors add up as independent ones. */
static void merge(struct total *sum, struct total *part)
{
	double margin =
		hypot(sum->impact.high - sum->impact.value, part->impact.high - part->impact.value);
	double value = sum->impact.value + part->impact.value;

	sum->impact = (struct estimate){ value, value - margin, value + margin };
	sum->pages += part->pages;
	sum->significant_pages += part->significant_pages;
	sum->share += part->share;
	free(part->name);
}

total_list totals_of(const struct result *profile, enum grouping grouping, bool across_builds)
{
	total_list totals = { 0 };
	double weight = 0;
	size_t kept = 0;

	vec_each(page, &profile->pages)
		weight += page_weight(page);
	vec_each(page, &profile->pages)
		vec_push(&totals, name_of(profile, page, grouping, across_builds), page->region, 1,
			 page_weight(page) > 0, page->impact,
			 weight > 0 ? page_weight(page) / weight : 0);
	vec_sort(&totals, total_by_name);
	vec_each(total, &totals) {
		if (kept && total_by_name(&totals.at[kept - 1], total) == 0)
			merge(&totals.at[kept - 1], total);
		else
			totals.at[kept++] = *total;
	}
	totals.count = kept;
	vec_sort(&totals, by_share);
	return totals;
}

void totals_deinit(total_list *totals)
{
	vec_each(total, totals)
		free(total->name);
	vec_free(totals);
}
