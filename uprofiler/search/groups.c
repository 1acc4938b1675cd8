#include "search/groups.h"

#include <math.h>
#include <sys/param.h>

#define PARTS 4U
/* How many pages may be seen often by chance alone. */
#define CHANCE_SUSPECTS 16

/* The fewest sightings that few pages would reach if all were used alike (Poisson). */
static uint32_t min_for_suspect(const candidate_list *candidates)
{
	double count = (double)candidates->count, mean = 0, tail = 1;
	uint32_t access_samples = 0;

	vec_each(candidate, candidates)
		mean += candidate->access_samples / count;
	for (; mean && count * tail > CHANCE_SUSPECTS; access_samples++)
		tail -= exp(access_samples * log(mean) - mean - lgamma(access_samples + 1));
	return MAX(access_samples, 1U);
}

static uint32_t suspicion(const struct candidate *candidate, uint32_t min)
{
	return candidate->alone			? UINT32_MAX :
	       candidate->access_samples >= min ? candidate->access_samples :
						  0;
}

static int by_suspicion(const void *left, const void *right, void *min)
{
	const struct candidate *a = left, *b = right;

	return ORDER(suspicion(b, *(uint32_t *)min), suspicion(a, *(uint32_t *)min)) ?:
		       ORDER(a->kind, b->kind)					     ?:
		       ORDER(a->page, b->page);
}

static void add(group_list *groups, size_t first, size_t count, uint32_t parent)
{
	vec_push(groups, first, count, .parent = parent);
}

void groups_form(group_list *groups, candidate_list *candidates, size_t wanted, size_t max_pages)
{
	const struct candidate *at = candidates->at;
	uint32_t min = min_for_suspect(candidates);
	size_t count = candidates->count, next = 0;
	size_t usual = MIN(count <= wanted ? 1 : MAX(howmany(count, wanted), PARTS), max_pages);

	qsort_r(candidates->at, count, sizeof(*at), by_suspicion, &min);
	for (; next < count && at[next].alone; next++)
		add(groups, next, 1, GROUP_NONE);

	/* The first suspects stand alone, and later ones in ever larger groups. */
	for (size_t size = 1, left = wanted / 2 + 1; next < count && suspicion(&at[next], min);) {
		size_t end = next + 1;

		while (end < count && end - next < size && suspicion(&at[end], min))
			end++;
		add(groups, next, end - next, GROUP_NONE);
		next = end;
		if (!--left) {
			size = MIN(size * PARTS, usual);
			left = wanted / 8 + 1;
		}
	}
	while (next < count) {
		size_t end = next + 1;

		while (end < count && end - next < usual && at[end].kind == at[next].kind)
			end++;
		add(groups, next, end - next, GROUP_NONE);
		next = end;
	}
}

size_t groups_parts(const struct group *group)
{
	/* A part of two pages would need another split, and save nothing. */
	return group->count < 2 * PARTS ? group->count : PARTS;
}

void groups_split(group_list *groups, size_t index)
{
	struct group whole = groups->at[index];
	size_t parts = groups_parts(&whole);

	groups->at[index].split = true;
	for (size_t part = 0; part < parts; part++) {
		size_t first = part * whole.count / parts, end = (part + 1) * whole.count / parts;

		add(groups, whole.first + first, end - first, index);
	}
}

void groups_deinit(group_list *groups)
{
	vec_each(group, groups)
		vec_free(&group->samples);
	vec_free(groups);
}
