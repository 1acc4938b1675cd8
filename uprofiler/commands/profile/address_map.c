/* Builds the report's heat map: a row of cells for each mapping, with its pages by address. */
#include <inttypes.h>
#include <sys/param.h>

#include "commands/profile/view.h"
#include "render/number_format.h"

/* With more pages than this, a cell covers several neighbors and shows the most important. */
#define MAX_CELLS 8000U

static int by_location(const void *left, const void *right)
{
	const struct page_record *a = *(const struct page_record *const *)left;
	const struct page_record *b = *(const struct page_record *const *)right;

	return ORDER(a->region, b->region)		  ?:
		       strverscmp(a->mapping, b->mapping) ?:
							    ORDER(a->offset, b->offset);
}

static bool same_row(const struct page_record *a, const struct page_record *b)
{
	return a->region == b->region && strcmp(a->mapping, b->mapping) == 0;
}

/*
 * Returns the shade of @page on a log scale, where each shade covers a factor of three below the
 * largest impact @top. Shade 0 means not significant.
 */
static int shade_of(const struct page_record *page, double top)
{
	return page_weight(page) > 0 ?
		       (int)fmax(HEAT_MAP_SHADES - floor(log(top / page_weight(page)) / log(3)),
				 1) :
		       0;
}

static char *describe_cell(const struct page_record *page, size_t pages)
{
	char *text;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	fprintf(file, "%s%+" PRId64 "%s%s: %.1f%%", page->mapping, page->offset,
		page->object ? ", " : "", page->object ?: "", 100 * page->impact.value);
	if (isfinite(page->impact.low) && isfinite(page->impact.high))
		fprintf(file, " (%.1f to %.1f)", 100 * page->impact.low, 100 * page->impact.high);
	if (page->group_pages > 1)
		fprintf(file, ", measured only in a group of %lld", (long long)page->group_pages);
	else if (!page->significant)
		fputs(", not significant", file);
	if (pages > 1)
		fprintf(file, ", the highest of %zu neighbors", pages);
	fclose(file);
	return text;
}

void profile_add_address_map(struct view *view, const struct profile *profile)
{
	VEC(const struct page_record *) pages AUTO_VEC = { 0 };
	size_t per_cell = howmany(profile->pages.count, MAX_CELLS);
	struct heat_map *map = &view->map;
	double top = 0;

	vec_each(page, &profile->pages) {
		vec_push(&pages, page);
		top = fmax(top, page_weight(page));
	}
	vec_sort(&pages, by_location);
	for (size_t first = 0, end; first < pages.count; first = end) {
		const struct page_record *page = pages.at[first], *best = page;
		bool starts_row = !first || !same_row(page, pages.at[first - 1]);

		if (starts_row)
			vec_push(&map->rows, region_names[page->region],
				 .name = xstrdup(page->mapping));
		for (end = first + 1;
		     end < MIN(first + per_cell, pages.count) && same_row(page, pages.at[end]);
		     end++)
			best = page_weight(pages.at[end]) > page_weight(best) ? pages.at[end] :
										best;
		vec_push(&map->rows.at[map->rows.count - 1].cells, shade_of(best, top),
			 !starts_row && page->offset > pages.at[first - 1]->offset + 1,
			 describe_cell(best, end - first));
	}
	map->title = "The address space";
	map->hint = "Point at a page for its details. A gap stands for untouched pages.";
	string_list_addf(&map->legend, "not significant");
	for (int shade = 1; top > 0 && shade <= HEAT_MAP_SHADES; shade++)
		string_list_addf(&map->legend, "up to %s",
				 format_percent(top / pow(3, HEAT_MAP_SHADES - shade), false).text);
}
