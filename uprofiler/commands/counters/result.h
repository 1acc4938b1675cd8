/* The result of "bbprof counters": how well events and models track memory traffic. */
#pragma once

#include "render/view.h"
#include "result/result.h"
#include "util/vec.h"

/* An event, or a model, under one operation. */
struct rated_event {
	char *name, *op, *core_type;
	int64_t cpu;
	/* Events per cache line. For a model, its count divided by the cost to the memory. */
	double ratio, ratio_low, ratio_high;
	double fraction; /* the multiple of 1/8 that ratio is near, or NAN */
	char *verdict; /* NULL for a model */
};

struct rated_model {
	char *name, *formula, *core_type;
	int64_t cpu, counters;
	bool fitted, safe;
	double min_ratio, max_ratio;
	double cached_ratio; /* the model's count per line that stays in the cache */
	char *recommended; /* "memguard", "mempol", "both" or NULL */
};

typedef VEC(struct rated_event) rated_event_list;

struct counters_result {
	struct result head;
	int64_t size_bytes;
	double write_weight; /* the memory's cost of a written line, in reads */
	char *statistic;
	rated_event_list events, estimates;
	VEC(struct rated_model) models;
};

extern const struct result_kind counters_kind;

void counters_describe(struct view *view, const struct result *head);
