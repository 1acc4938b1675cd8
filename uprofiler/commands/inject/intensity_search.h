/* The search for the highest intensity that keeps the task's slowdown within the bound. */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/intensity_samples.h"

enum tolerance_verdict {
	TOLERANCE_NONE, /* even the least injection rate breaks the bound */
	TOLERANCE_UNPROVEN, /* it could be shown neither to keep it nor to break it */
	TOLERANCE_SOME,
	TOLERANCE_FULL,
};

extern const char *const tolerance_names[];

struct tolerance {
	enum tolerance_verdict verdict;
	double intensity; /* 0 if none is known to be safe */
	bool blurred; /* far more did not even seem to break the bound */
};

/*
 * Adds each intensity that it tries to @intensity_points, even after a failure. The @tolerance then
 * has an intensity if its last whole check was passed.
 */
FALLIBLE intensity_search(struct inject_ops *ops, const struct calibration *calibration,
			  intensity_point_list *intensity_points, struct tolerance *tolerance);
