#include "commands/results/call_site_matching.h"

#include <ctype.h>

/* A page whose object is named after the call site that allocated it. */
struct site {
	char *stem; /* the name without its line or offset */
	int side; /* 0 for the first profile, 1 for the second */
	uint64_t position; /* the line or offset */
	struct page_record *page;
};

typedef VEC(struct site) site_list;

/*
 * Adds @page if it is a heap or anonymous page whose object is named after a call site. Such a name
 * ends in ":LINE)", ":0xADDRESS)", ":0xADDRESS" or "+0xOFFSET".
 */
static void add_site(site_list *sites, struct page_record *page, int side)
{
	const char *name = page->object, *mark = name ? strrchr(name, ':') : NULL;
	const char *plus = name ? strrchr(name, '+') : NULL;
	char *rest;

	mark = plus && (!mark || plus > mark) ? plus : mark;
	if (!mark || !isdigit((unsigned char)mark[1]) ||
	    (page->region != REGION_HEAP && page->region != REGION_ANON))
		return;

	uint64_t position = strtoull(mark + 1, &rest, 0);

	/* In "helper (a.c:5) from main (a.c:20)", the helper's line may have moved too. */
	const char *caller = strstr(name, " from ");
	int helper = caller && caller < mark ? (int)strcspn(name, " +") : 0;

	caller = helper ? caller : name;
	if (!*rest || strcmp(rest, ")") == 0)
		vec_push(sites,
			 xasprintf("%.*s%.*s%s", helper, name, (int)(mark - caller), caller, rest),
			 side, position, page);
}

/* Orders by function, then with the second profile first, then by line or offset. */
static int by_place(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return strcmp(a->stem, b->stem)	       ?:
		       ORDER(b->side, a->side) ?:
						 ORDER(a->position, b->position);
}

/*
 * Gives matching call sites of one function the same name. [@first, @end) holds that function's
 * pages, sorted by by_place().
 */
static void align_function(struct aligned_profiles *aligned, const struct site *first,
			   const struct site *end)
{
	VEC(const struct site *) second_sites AUTO_VEC = { 0 };
	size_t first_count = 0, paired = 0;

	for (const struct site *site = first; site < end; site++) {
		if (site > first && !by_place(site - 1, site))
			continue;
		if (site->side)
			vec_push(&second_sites, site);
		else
			first_count++;
	}
	if (!first_count || !second_sites.count)
		return;
	vec_push(&aligned->names, xstrdup(first->stem));
	for (const struct site *site = first; site < end; site++) {
		paired += site > first && !site[-1].side && by_place(site - 1, site);
		if (first_count != second_sites.count)
			site->page->object = aligned->names.at[aligned->names.count - 1];
		else if (!site->side)
			site->page->object = second_sites.at[paired]->page->object;
	}
}

struct aligned_profiles sites_align(const struct profile *first, const struct profile *second)
{
	struct aligned_profiles aligned = { .sides = { *first, *second } };
	site_list sites AUTO_VEC = { 0 };

	for (int side = 0; side < 2; side++) {
		struct profile *copy = &aligned.sides[side];

		memset(&copy->pages, 0, sizeof(copy->pages));
		vec_each(page, &(side ? second : first)->pages)
			vec_append(&copy->pages, *page);
		vec_each(page, &copy->pages)
			add_site(&sites, page, side);
	}
	vec_sort(&sites, by_place);
	for (size_t start = 0, end = 0; start < sites.count; start = end) {
		while (end < sites.count && strcmp(sites.at[start].stem, sites.at[end].stem) == 0)
			end++;
		align_function(&aligned, sites.at + start, sites.at + end);
	}
	vec_each(site, &sites)
		free(site->stem);
	return aligned;
}

void sites_deinit(struct aligned_profiles *aligned)
{
	vec_free(&aligned->sides[0].pages);
	vec_free(&aligned->sides[1].pages);
	vec_each(name, &aligned->names)
		free(*name);
	vec_free(&aligned->names);
}
