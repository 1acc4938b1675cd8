/* The records of which events track memory traffic. */
#pragma once

#include "render/view.h"
#include "result/result.h"
#include "util/vec.h"

/* An event, or a model, under one operation. */
struct rated_event {
	char *name, *op, *core_type;
	int64_t cpu;
	/* Events for each line; for a model, what it counts over what the memory has to do. */
	double ratio, ratio_low, ratio_high;
	double fraction; /* the multiple of one eighth that it is near, or NAN */
	char *verdict; /* NULL for a model */
};

struct rated_model {
	char *name, *formula, *core_type;
	int64_t cpu, counters;
	bool fitted, safe;
	double min_ratio, max_ratio;
	double cached_ratio; /* what it counts for a line that stays in the cache */
	char *recommended; /* "memguard", "mempol", "both" or NULL */
};

typedef VEC(struct rated_event) rated_event_list;

struct counters_result {
	struct result head;
	int64_t size_bytes;
	double write_weight; /* what a line that is written costs the memory, in reads */
	char *statistic;
	rated_event_list events, estimates;
	VEC(struct rated_model) models;
};

extern const struct result_kind counters_kind;

void counters_describe(struct view *view, const struct result *head);
