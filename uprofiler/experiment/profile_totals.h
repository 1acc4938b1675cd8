/* Adds up a profile's pages by the object or the region that they belong to. */
#pragma once

#include "experiment/profile_result.h"

enum grouping {
	BY_DEFAULT,
	BY_PAGE,
	BY_OBJECT,
	BY_REGION,
};

/* Ends with NULL. */
extern const char *const grouping_names[];

struct total {
	char *name; /* matches the same total in the profile of another build */
	enum region region;
	int64_t pages, significant_pages;
	struct estimate impact; /* sum over its pages */
	double share; /* its fraction of the impact of all significant pages */
	/* The interval is [value - margin - below, value + margin + above]. */
	double margin; /* contribution of the pages that were measured alone */
	double below, above; /* contribution of the pages that were measured in groups */
};

typedef VEC(struct total) total_list;

/*
 * Returns the totals, sorted by decreasing share. @across_builds makes the names comparable between
 * builds: a page is named by its offset in its object, if it has one, and the region's name
 * replaces the program's file name.
 */
total_list totals_of(const struct profile *profile, enum grouping grouping, bool across_builds);
void totals_deinit(total_list *totals);
/* Compares two totals by name and then by region, for qsort() and bsearch(). */
int total_by_name(const void *left, const void *right);
