/* Measures the task's slowdown at given levels of injection, and at zero and full intensity. */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/config.h"
#include "commands/inject/intensity_point.h"

/*
 * Measures @levels, or if @count is 0 the CMRI paper's injection rates and three lower ones.
 * @calibration may be empty if every level is an intensity. Adds what it has measured to @points,
 * even after a failure.
 */
FALLIBLE intensity_sweep(struct inject_ops *ops, const struct calibration *calibration,
			 const struct level *levels, size_t count, intensity_point_list *points);
