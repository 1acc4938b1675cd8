/* Classes events by how they count known traffic, and judges and fits models by that. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "regulator/traffic_model.h"
#include "stats/compare.h"

/* All but the chase. */
#define EVENT_ACCURACY_OPS KPROFILER_OP_CHASE

struct event_row {
	struct pmu_event event;
	bool available;
	struct estimate ratios[EVENT_ACCURACY_OPS]; /* events for each line, or NAN without that
						       operation */
	double cached_ratio; /* the same for lines that stay in the first cache */
};

struct event_accuracy {
	VEC(struct event_row) rows;
	double write_weight;
};

/* The multiple of one eighth that @ratio is within 15% of, or NAN. */
double event_accuracy_fraction(double ratio);
/* The same if the least and the most of the laps are as near to it too. */
double event_accuracy_steady_fraction(struct estimate ratio);

/* Each ratio is what the model counts over what the memory pays, in reads. An unreliable count is
 * taken as none. */
struct judgement {
	double ratios[EVENT_ACCURACY_OPS];
	double min, max, cached;
	double waste; /* by which safe models are compared */
	bool safe;
};

/* False if an event of @model is not available. */
bool event_accuracy_judge(const struct event_accuracy *accuracy, const struct model *model,
			  struct judgement *judgement);
/* The safe model of one or two events that wastes least. False if there is none. */
bool event_accuracy_fit(const struct event_accuracy *accuracy, bool single, struct model *model);
