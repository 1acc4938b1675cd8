/* The touched pages of each mapping as a row of cells, in order of address. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "render/html.h"
#include "util/text.h"

/* Beyond this, a cell stands for several neighbors and shows the most important of them. */
#define MOST_CELLS 8000U
#define SHADES 6

static int by_place(const void *left, const void *right)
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

/* Each shade covers a factor of three. */
static int shade_of(const struct page_record *page, double top)
{
	return page_weight(page) > 0 ?
		       (int)fmax(SHADES - floor(log(top / page_weight(page)) / log(3)), 1) :
		       0;
}

static void put_cell(FILE *file, const struct page_record *page, size_t pages, double top)
{
	fprintf(file, "<i class=\"s%d\" title=\"", shade_of(page, top));
	html_text(file, page->mapping);
	fprintf(file, "%+" PRId64 "%s", page->offset, page->object ? ", " : "");
	html_text(file, page->object ?: "");
	fprintf(file, ": %.1f%%", 100 * page->impact.value);
	if (isfinite(page->impact.low) && isfinite(page->impact.high))
		fprintf(file, " (%.1f to %.1f)", 100 * page->impact.low, 100 * page->impact.high);
	if (page->group_pages > 1)
		fprintf(file, ", measured only in a group of %lld", (long long)page->group_pages);
	else if (!page->significant)
		fputs(", not proven", file);
	if (pages > 1)
		fprintf(file, ", the most of %zu neighbors", pages);
	fputs("\"></i>", file);
}

static void put_legend(FILE *file, double top)
{
	fputs("<p class=\"legend\"><span><i class=\"s0\"></i> not proven</span>", file);
	for (int shade = 1; top > 0 && shade <= SHADES; shade++)
		fprintf(file, " <span><i class=\"s%d\"></i> up to %.3g%%</span>", shade,
			100 * top / pow(3, SHADES - shade));
	fputs("</p>\n<p class=\"detail\">Point at a page for its details. A gap stands for "
	      "untouched pages.</p>\n",
	      file);
}

void html_map(FILE *file, const struct result *profile)
{
	VEC(const struct page_record *) pages AUTO_VEC = { 0 };
	size_t per_cell = howmany(profile->pages.count, MOST_CELLS);
	double top = 0;

	vec_each(page, &profile->pages) {
		vec_push(&pages, page);
		top = fmax(top, page_weight(page));
	}
	vec_sort(&pages, by_place);
	fputs("<div class=\"map\">\n", file);
	for (size_t first = 0, end; first < pages.count; first = end) {
		const struct page_record *page = pages.at[first], *best = page;

		if (!first || !same_row(page, pages.at[first - 1])) {
			fprintf(file, "%s<div><b>%s</b> ", first ? "</div>\n" : "",
				region_names[page->region]);
			html_text(file, page->mapping);
			fputs("</div><div class=\"cells\">", file);
		} else if (page->offset > pages.at[first - 1]->offset + 1) {
			fputs("<u></u>", file);
		}
		for (end = first + 1;
		     end < MIN(first + per_cell, pages.count) && same_row(page, pages.at[end]);
		     end++)
			best = page_weight(pages.at[end]) > page_weight(best) ? pages.at[end] :
										best;
		put_cell(file, best, end - first, top);
	}
	fputs(pages.count ? "</div>\n</div>\n" : "</div>\n", file);
	put_legend(file, top);
}
