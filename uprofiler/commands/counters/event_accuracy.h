/* Classifies events by how well they count known traffic, and scores and fits models from that. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "regulator/traffic_model.h"
#include "stats/compare.h"

/* The number of operations that are measured: all but the pointer chase. */
#define EVENT_ACCURACY_OPS KPROFILER_OP_CHASE

struct event_row {
	struct pmu_event event;
	bool available;
	/* Events per cache line for each operation, or NAN if it was not run. */
	struct estimate ratios[EVENT_ACCURACY_OPS];
	double cached_ratio; /* events per cache line that stays in the L1 cache */
};

struct event_accuracy {
	VEC(struct event_row) rows;
	double write_weight; /* the memory's cost of a write, in reads */
};

/* Returns the multiple of 1/8 that @ratio is within 15% of, or NAN. */
double event_accuracy_fraction(double ratio);
/* Like event_accuracy_fraction(), but ratio.low and ratio.high must be as close to it too. */
double event_accuracy_steady_fraction(struct estimate ratio);

/*
 * How well a model covers the traffic. Each ratio is the model's count divided by the operation's
 * cost to the memory, in reads. An unreliable count is taken as 0.
 */
struct model_score {
	double ratios[EVENT_ACCURACY_OPS];
	double min, max;
	double cached; /* the model's count per cache line that stays in the L1 cache */
	double overestimate; /* the lower, the better a safe model is */
	bool safe; /* no ratio is below 1 */
};

/* Scores @model. Returns false if one of its events is not available. */
bool event_accuracy_score(const struct event_accuracy *accuracy, const struct model *model,
			  struct model_score *score);
/*
 * Fits the safe model of one or two events (one if @single) that overestimates least. Returns false
 * if there is none.
 */
bool event_accuracy_fit(const struct event_accuracy *accuracy, bool single, struct model *model);
