/* The sets of pages that a search tests together. */
#pragma once

#include <stdint.h>

#include "stats/compare.h"

#define GROUP_NONE UINT32_MAX

struct candidate {
	uint32_t page; /* for the caller */
	uint32_t access_samples; /* how often it was seen in use, which only decides what is tested
				  * first
				  */
	uint8_t kind; /* a group has pages of one kind */
	bool alone; /* it is never put into a group */
};

typedef VEC(struct candidate) candidate_list;

/* Consecutive candidates. One page is a group too. */
struct group {
	uint32_t first, count;
	uint32_t parent; /* that it was split from, or GROUP_NONE */
	bool split;
	sample_list samples;
	struct comparison effect; /* once it has samples */
};

typedef VEC(struct group) group_list;

/*
 * Reorders @candidates, and puts each in one group. Those seen often get small groups, and the
 * others about @wanted groups of neighbors, of at most @max_pages.
 */
void groups_form(group_list *groups, candidate_list *candidates, size_t wanted, size_t max_pages);
/* Into how many it would be split. */
size_t groups_parts(const struct group *group);
/* Adds the parts of a group. */
void groups_split(group_list *groups, size_t index);
void groups_deinit(group_list *groups);
