/* Compares two profiles. Each impact is a fraction of the runtime in its own profile. */
#pragma once

#include "commands/results/time_diff.h"
#include "experiment/profile_totals.h"

/* One row of the comparison: a page, an object or a region. */
struct change {
	char *name;
	enum region region;
	int64_t first_pages, second_pages; /* 0 where the call does not touch it */
	double first, second; /* the impact in each profile */
	struct estimate difference;
	bool significant; /* corrected for the number of rows */
};

/* How well one profile's ranking of the pages works for the other profile's call. */
struct ranking_transfer {
	int64_t pages; /* N: the other profile's top N pages have 80% of its impact */
	/*
	 * The impact of this ranking's top N pages in the other profile, divided by the impact of
	 * that profile's own top N pages. It is NAN if no page matters there.
	 */
	double share;
};

struct diff {
	struct time_diff times; /* set by the caller */
	enum grouping grouping;
	bool same_build;
	VEC(struct change) changes; /* significant ones first, and then by size */
	double correlation; /* Pearson's r of the pages' impacts, or NAN */
	struct ranking_transfer first_for_second, second_for_first;
};

/*
 * Compares two profiles. If @grouping is 0, it compares pages for profiles of the same build, and
 * objects otherwise.
 */
struct diff diff_profiles(const struct profile *first, const struct profile *second,
			  enum grouping grouping);
void diff_deinit(struct diff *diff);

extern const struct field diff_schema[];
void diff_describe(struct view *view, const struct profile *first, const struct profile *second,
		   const struct diff *diff);
