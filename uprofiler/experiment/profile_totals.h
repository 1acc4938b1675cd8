/* A profile's pages, added up by the object or the region that they belong to. */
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
	char *name; /* the same in another build's profile */
	enum region region;
	int64_t pages, significant_pages;
	struct estimate impact; /* of all its pages */
	double share; /* of the impact of the profile's significant pages */
	double margin, below,
		above; /* how far its bounds lie: by its single pages, and by its groups */
};

typedef VEC(struct total) total_list;

/*
 * The largest share first. With @across_builds a page goes by its place in its object, if it has
 * one, and a name leaves out the program's file.
 */
total_list totals_of(const struct profile *profile, enum grouping grouping, bool across_builds);
void totals_deinit(total_list *totals);
/* For qsort() and bsearch(). */
int total_by_name(const void *left, const void *right);
