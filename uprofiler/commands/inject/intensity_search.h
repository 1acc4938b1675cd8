/* The search for the highest intensity that keeps the task's slowdown within the bound. */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/intensity_point.h"

enum tolerance_verdict {
	TOLERANCE_NONE, /* even the lowest injection rate breaks the bound */
	TOLERANCE_UNPROVEN, /* the runs vary too much to tell whether any rate keeps the bound */
	TOLERANCE_SOME,
	TOLERANCE_FULL,
};

extern const char *const tolerance_names[];

struct tolerance {
	enum tolerance_verdict verdict;
	double intensity; /* 0 if none is known to be safe */
	/* A far higher rate may be safe too, but the runs were too noisy to show it. */
	bool noisy;
};

/*
 * Runs the search. Adds each intensity that it tries to @points, even after a failure. @tolerance
 * then has an intensity only if the last completed check passed.
 */
FALLIBLE intensity_search(struct inject_ops *ops, const struct calibration *calibration,
			  intensity_point_list *points, struct tolerance *tolerance);
