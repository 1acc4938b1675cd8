/* What changed between two profiles. Each impact is a share of its own profile's runtime. */
#pragma once

#include "experiment/profile_totals.h"

struct change {
	char *name;
	enum region region;
	int64_t first_pages, second_pages; /* 0 where the call does not touch it */
	double first, second;
	struct estimate difference;
	bool significant; /* allowing for the number of rows */
};

/* How well one profile's order of pages serves the other's call. */
struct ranking_transfer {
	int64_t pages; /* that hold 80% of the other's impact, by its own order */
	double share; /* of their impact that as many of this one's top pages have there, or NAN */
};

struct diff {
	enum grouping grouping;
	bool same_build;
	VEC(struct change) changes; /* significant ones first, and then by size */
	double correlation; /* of the pages' impacts, or NAN */
	struct ranking_transfer first_for_second, second_for_first;
};

/* By default by page for one build, and by object for two. */
struct diff diff_profiles(const struct profile *first, const struct profile *second,
			  enum grouping grouping);
void diff_deinit(struct diff *diff);

extern const struct field diff_schema[];
void diff_describe(struct view *view, const struct profile *first, const struct profile *second,
		   const struct diff *diff);
