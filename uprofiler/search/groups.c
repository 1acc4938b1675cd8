#include "search/groups.h"

#include <math.h>
#include <sys/param.h>

/* The number of parts that a large group is split into. */
#define SPLIT_PARTS 4U
/* How many pages are expected to pass for hot by chance alone. */
#define MAX_HOT_BY_CHANCE 16

/*
 * Returns the number of access samples from which a page counts as hot. If all pages were used
 * alike, the counts would be Poisson, and at most MAX_HOT_BY_CHANCE pages would be expected to
 * reach it.
 */
static uint32_t hot_threshold(const candidate_list *candidates)
{
	double count = (double)candidates->count, mean = 0, tail = 1;
	uint32_t access_samples = 0;

	vec_each(candidate, candidates)
		mean += candidate->access_samples / count;
	for (; mean && count * tail > MAX_HOT_BY_CHANCE; access_samples++)
		tail -= exp(access_samples * log(mean) - mean - lgamma(access_samples + 1));
	return MAX(access_samples, 1U);
}

/* Returns a sort key: highest for pages that are tested alone, and 0 for pages that are not hot. */
static uint32_t hotness(const struct candidate *candidate, uint32_t threshold)
{
	return candidate->alone			      ? UINT32_MAX :
	       candidate->access_samples >= threshold ? candidate->access_samples :
							0;
}

static int by_hotness(const void *left, const void *right, void *threshold)
{
	const struct candidate *a = left, *b = right;

	return ORDER(hotness(b, *(uint32_t *)threshold), hotness(a, *(uint32_t *)threshold)) ?:
		       ORDER(a->region, b->region)					     ?:
		       ORDER(a->page, b->page);
}

static void add_group(group_list *groups, size_t first, size_t count, uint32_t parent)
{
	vec_push(groups, first, count, .parent = parent);
}

void groups_form(group_list *groups, candidate_list *candidates, size_t wanted, size_t max_pages)
{
	const struct candidate *at = candidates->at;
	uint32_t threshold = hot_threshold(candidates);
	size_t count = candidates->count, next = 0;
	size_t default_size =
		MIN(count <= wanted ? 1 : MAX(howmany(count, wanted), SPLIT_PARTS), max_pages);

	qsort_r(candidates->at, count, sizeof(*at), by_hotness, &threshold);
	for (; next < count && at[next].alone; next++)
		add_group(groups, next, 1, GROUP_NONE);

	/* The hottest pages are tested alone, and the next ones in ever larger groups. */
	for (size_t size = 1, left = wanted / 2 + 1;
	     next < count && hotness(&at[next], threshold);) {
		size_t end = next + 1;

		while (end < count && end - next < size && hotness(&at[end], threshold))
			end++;
		add_group(groups, next, end - next, GROUP_NONE);
		next = end;
		if (!--left) {
			size = MIN(size * SPLIT_PARTS, default_size);
			left = wanted / 8 + 1;
		}
	}
	while (next < count) {
		size_t end = next + 1;

		while (end < count && end - next < default_size &&
		       at[end].region == at[next].region)
			end++;
		add_group(groups, next, end - next, GROUP_NONE);
		next = end;
	}
}

size_t groups_parts(const struct group *group)
{
	/* A part of two pages would need another split, and save nothing. */
	return group->count < 2 * SPLIT_PARTS ? group->count : SPLIT_PARTS;
}

void groups_split(group_list *groups, size_t index)
{
	struct group whole = groups->at[index];
	size_t parts = groups_parts(&whole);

	groups->at[index].split = true;
	for (size_t part = 0; part < parts; part++) {
		size_t first = part * whole.count / parts, end = (part + 1) * whole.count / parts;

		add_group(groups, whole.first + first, end - first, index);
	}
}

void groups_deinit(group_list *groups)
{
	vec_each(group, groups)
		vec_free(&group->samples);
	vec_free(groups);
}
