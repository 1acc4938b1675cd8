/* Summarizes the measurements at one intensity as a point. */
#pragma once

#include "commands/inject/inject_ops.h"

enum stage {
	STAGE_ALONE,
	STAGE_SWEEP,
	STAGE_SEARCH,
	STAGE_CHECK,
	STAGE_STEER,
};

extern const char *const stage_names[];

struct intensity_point {
	enum stage stage;
	double intensity;
	double target_per_s, peak_per_s; /* or NAN */
	struct estimate per_s, runtime_ns, slowdown;
	double median_ns, alone_median_ns;
	double kept; /* the share of the runs within the bound */
	size_t runs;
};

typedef VEC(struct intensity_point) intensity_point_list;

/* Summarizes @samples against the runs @alone. Both must have at least one run. */
struct intensity_point intensity_point_of(enum stage stage, const struct inject_ops *ops,
					  struct intensity_samples *samples,
					  struct intensity_samples *alone);
