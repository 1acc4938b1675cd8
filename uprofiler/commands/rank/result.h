/* The result of rank: the call's time as more and more of a profile's top pages stay cached. */
#pragma once

#include "experiment/method_record.h"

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
	bool reversed;
};

extern const struct result_kind ranking_kind;

void ranking_describe(struct view *view, const struct result *result);
