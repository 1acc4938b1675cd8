/* The task's slowdown at given levels of injection, beside none and full intensity. */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/config.h"
#include "commands/inject/intensity_samples.h"

/*
 * With no @levels it takes the CMRI paper's injection rates, and three below them. Only intensities
 * do without a @calibration. Adds what it has measured to @intensity_points, even after a failure.
 */
FALLIBLE sweep_run(struct inject_ops *ops, const struct calibration *calibration,
		   const struct level *levels, size_t count,
		   intensity_point_list *intensity_points);
