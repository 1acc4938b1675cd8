#include "commands/rank/idle_pages.h"

/* A page is idle if its impact is below this share of a typical page's that matters. */
#define IDLE_SHARE 0.05
/* Fewer pages than this hardly lengthen a pass, and their mean impact is too uncertain. */
#define MIN_POOLED_PAGES 16

/* A single page's impact is too noisy to call it idle, so this is the mean over its object. */
struct pooled_page {
	const struct page_record *record;
	double impact;
	bool is_pooled;
};

static int by_object(const void *left, const void *right)
{
	const struct page_record *a = ((const struct pooled_page *)left)->record;
	const struct page_record *b = ((const struct pooled_page *)right)->record;

	return ORDER(a->significant, b->significant)  ?:
		       strcmp(a->mapping, b->mapping) ?:
							strcmp(a->object ?: "", b->object ?: "");
}

static int by_impact(const void *left, const void *right)
{
	return ORDER(((const struct pooled_page *)left)->impact,
		     ((const struct pooled_page *)right)->impact);
}

/* Gives @count pages their mean impact, or 0 if that is within three standard errors of 0. */
static void pool(struct pooled_page *pages, size_t count)
{
	double mean = 0, squares = 0, n = (double)count;

	for (size_t i = 0; i < count; i++)
		mean += pages[i].record->impact.value / n;
	/* The pages of a group share one measurement, and so one error. */
	for (size_t i = 0; i < count; i++)
		squares += pow(pages[i].record->impact.value - mean, 2) *
			   (double)pages[i].record->group_pages;
	for (size_t i = 0; i < count; i++) {
		pages[i].impact = mean > 3 * sqrt(squares) / n ? mean : 0;
		pages[i].is_pooled = true;
	}
}

/* Returns the impact below which a tenth of the total impact lies. */
static double typical_impact(struct pooled_page *pages, size_t count)
{
	double total = 0, sum = 0;

	qsort(pages, count, sizeof(*pages), by_impact);
	for (size_t i = 0; i < count; i++)
		total += pages[i].impact;
	for (size_t i = 0; i < count; i++) {
		sum += pages[i].impact;
		if (sum > total / 10)
			return pages[i].impact;
	}
	return 0;
}

bool *idle_pages_find(const struct profile *profile)
{
	size_t count = profile->pages.count;
	AUTO_FREE struct pooled_page *pages = xcalloc(count, sizeof(*pages));
	bool *idle = xcalloc(count, sizeof(*idle));

	for (size_t i = 0; i < count; i++)
		pages[i] = (struct pooled_page){ &profile->pages.at[i],
						 .impact = page_weight(&profile->pages.at[i]) };
	qsort(pages, count, sizeof(*pages), by_object);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !by_object(&pages[first], &pages[end]);)
			end++;
		if (!pages[first].record->significant && end - first >= MIN_POOLED_PAGES)
			pool(pages + first, end - first);
	}

	double limit = IDLE_SHARE * typical_impact(pages, count);

	for (size_t i = 0; i < count; i++)
		idle[pages[i].record - profile->pages.at] =
			pages[i].is_pooled && pages[i].impact < limit;
	return idle;
}
