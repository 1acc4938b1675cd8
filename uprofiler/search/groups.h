/* The sets of pages that a search tests together. */
#pragma once

#include <stdint.h>

#include "stats/compare.h"

#define GROUP_NONE UINT32_MAX

struct candidate {
	uint32_t page; /* the caller's index of the page */
	/*
	 * How often the access sampler saw the page in use; it only decides what is tested first.
	 */
	uint32_t access_samples;
	/* The page's region. Pages that were seldom seen are grouped only within their region. */
	uint8_t region;
	bool alone; /* the page is always tested by itself */
};

typedef VEC(struct candidate) candidate_list;

/* A range of consecutive candidates that are tested together. It may be a single page. */
struct group {
	uint32_t first, count;
	uint32_t parent; /* index of the group that this one was split from, or GROUP_NONE */
	bool split;
	sample_list samples;
	struct comparison effect; /* valid once the group has samples */
};

typedef VEC(struct group) group_list;

/*
 * Reorders @candidates and puts each in one group. Pages that the access sampler saw often get
 * small groups. The others form about @wanted groups of neighbors, each of at most @max_pages.
 */
void groups_form(group_list *groups, candidate_list *candidates, size_t wanted, size_t max_pages);
/* Returns the number of parts that groups_split() would make of @group. */
size_t groups_parts(const struct group *group);
/* Splits the group at @index, and appends its parts to @groups. */
void groups_split(group_list *groups, size_t index);
void groups_deinit(group_list *groups);
