/* Classes events by how they count known traffic, and judges and fits models by that. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "regulator/traffic_model.h"
#include "stats/compare.h"

/* All but the chase. */
#define RATING_OPS KPROFILER_OP_CHASE

struct event_row {
	struct pmu_event event;
	bool available;
	struct estimate
		ratios[RATING_OPS]; /* events for each line, or NAN without that operation */
	double cached_ratio; /* the same for lines that stay in the first cache */
};

struct rating {
	VEC(struct event_row) rows;
	double write_weight;
};

/* The multiple of one eighth that @ratio is within 15% of, or NAN. */
double rating_fraction(double ratio);
/* The same if the least and the most of the laps are as near to it too. */
double rating_steady_fraction(struct estimate ratio);

/* Each ratio is what the model counts over what the memory pays, in reads. An unreliable count is
 * taken as none. */
struct judgement {
	double ratios[RATING_OPS];
	double least, most, cached;
	double waste; /* by which safe models are compared */
	bool safe;
};

/* False if an event of @model is not available. */
bool rating_judge(const struct rating *rating, const struct model *model,
		  struct judgement *judgement);
/* The safe model of one or two events that wastes least. False if there is none. */
bool rating_fit(const struct rating *rating, bool single, struct model *model);
