/* The result of rank: the call's time as more and more of a profile's top pages stay cached. */
#pragma once

#include "experiment/method_record.h"

#define RANK_DEFAULT_MAX_SLOWDOWN 0.05

struct point_record {
	int64_t pages;
	struct estimate runtime_ns;
	int64_t samples;
};

struct ranking {
	struct result head;
	struct method method;
	VEC(struct point_record) points; /* sorted by number of pages */
	int64_t working_set_pages, working_set_low_pages, working_set_high_pages;
	double working_set_slowdown; /* or NAN */
	double max_slowdown; /* 0 in a result that lacks this, the next two and the one before */
	int64_t sufficient_pages; /* or -1 */
	int64_t idle_pages;
	bool reversed;
};

extern const struct result_kind ranking_kind;

/* Returns the call's time with all of the curve's pages cached. */
double ranking_cached_ns(const struct ranking *ranking);
void ranking_describe(struct view *view, const struct result *result);
