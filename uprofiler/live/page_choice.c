#include "live/page_choice.h"

#include <sys/param.h>

#include "memmap/pagemap.h"

/* A page is common if this share of the calls touch it, and otherwise occasional. */
#define COMMON_SHARE 0.25
/*
 * An area's occasional pages stand for a whole range if they have this share of all touches, and
 * if this share of their touches were the only one of their page.
 */
#define MIN_RANGE_SHARE 0.05
#define MIN_UNIQUE_SHARE 0.1

/* The occasional pages of one area. */
struct group {
	page_use_list pages;
	double touches;
};

struct chooser {
	const struct page_survey *survey;
	struct page_choice *choice;
	VEC(struct group) groups;
	double all_touches;
};

static void chooser_deinit(struct chooser *chooser)
{
	vec_each(group, &chooser->groups)
		vec_free(&group->pages);
	vec_free(&chooser->groups);
}

static bool is_common(const struct page_survey *survey, const struct page_use *use)
{
	return use->calls >= MIN(survey->calls, 2U) && use->calls >= COMMON_SHARE * survey->calls;
}

static int by_calls(const void *left, const void *right)
{
	const struct page_use *a = left, *b = right;

	return ORDER(b->calls, a->calls) ?: ORDER(a->first.address, b->first.address);
}

static int by_size(const void *a, const void *b)
{
	return ORDER(((const struct group *)a)->pages.count,
		     ((const struct group *)b)->pages.count);
}

/* Takes the common pages, and groups the others. Pages that cannot be measured are left out. */
static void sort_pages(struct chooser *chooser, const struct layout *layout, unsigned int regions)
{
	const struct area *last = NULL;

	vec_each(use, &chooser->survey->pages) {
		remote_addr address = use->first.address;
		const struct area *area = layout_first(layout, address);

		if (!layout_within(layout, area, (struct range){ address, address + 1 }) ||
		    !area_is_measurable(area) || !(regions & 1U << area->region))
			continue;
		chooser->all_touches += use->calls;
		if (is_common(chooser->survey, use)) {
			vec_append(&chooser->choice->pages, *use);
			continue;
		}
		if (area != last)
			vec_push(&chooser->groups, 0);
		last = area;

		struct group *group = &chooser->groups.at[chooser->groups.count - 1];

		vec_append(&group->pages, *use);
		group->touches += use->calls;
	}
}

static int by_page(const void *page, const void *use)
{
	return ORDER(*(const remote_addr *)page,
		     page_floor(((const struct page_use *)use)->first.address));
}

struct range_scan {
	const struct page_survey *survey;
	struct group *group;
	const struct page_use *before; /* the last page of the group that the scan has passed */
};

/* Adds a page that no sampled call has touched, as if the code that uses its neighbor had. */
static void add_unseen(void *context, remote_addr page, UNUSED uint64_t entry)
{
	struct range_scan *scan = context;
	const page_use_list *seen = &scan->survey->pages;
	const struct page_use *use = bsearch(&page, seen->at, seen->count, sizeof(*use), by_page);

	if (!use)
		vec_push(&scan->group->pages, .first = { page, scan->before->first.pc });
	else if (!is_common(scan->survey, use))
		scan->before = use;
}

/* Extends @group to all present pages between its first and its last, if the calls roam there. */
static struct error *fill_range(const struct chooser *chooser, struct group *group, int pagemap)
{
	struct page_use first = *group->pages.at, last = group->pages.at[group->pages.count - 1];
	double unique = 0;

	vec_each(use, &group->pages)
		unique += use->calls == 1;
	if (group->touches < MIN_RANGE_SHARE * chooser->all_touches ||
	    unique < MIN_UNIQUE_SHARE * group->touches)
		return NULL;
	return pagemap_for_each_present(
		pagemap,
		(struct range){ page_floor(first.first.address), page_floor(last.first.address) },
		add_unseen, &(struct range_scan){ chooser->survey, group, .before = &first });
}

struct error *page_choice_init(struct page_choice *choice, const struct page_survey *survey,
			       const struct run *run, unsigned int regions, size_t max_pages)
{
	CLEANUP(chooser_deinit) struct chooser chooser = { survey, .choice = choice };
	AUTO_CLOSE int pagemap = -1;

	TRY(pagemap_open(run->tracee.pid, &pagemap));
	sort_pages(&chooser, &run->layout, regions);
	vec_sort(&choice->pages, by_calls);
	choice->wanted_pages = choice->pages.count;
	choice->pages.count = MIN(choice->pages.count, max_pages);
	vec_each(group, &chooser.groups)
		TRY(fill_range(&chooser, group, pagemap));
	vec_sort(&chooser.groups, by_size);
	vec_each(group, &chooser.groups) {
		choice->wanted_pages += group->pages.count;
		if (choice->pages.count + group->pages.count > max_pages)
			continue;
		vec_each(use, &group->pages)
			vec_append(&choice->pages, *use);
	}
	vec_sort(&choice->pages, by_calls);
	vec_each(use, &choice->pages)
		choice->share += use->calls / chooser.all_touches;
	return NULL;
}

void page_choice_deinit(struct page_choice *choice)
{
	vec_free(&choice->pages);
}
