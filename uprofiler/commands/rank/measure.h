/* Measures the ranking curve: the runtime when only the top k pages of a profile stay cached. */
#pragma once

#include "commands/rank/result.h"
#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/*
 * Measures the curve into @result. The session of @experiment must have been started. With @reverse
 * the least important pages are cached first. After an error, @result holds whatever was measured
 * until then, which may be nothing.
 */
FALLIBLE rank_measure(struct experiment *experiment, const struct profile *profile, bool reverse,
		      double max_slowdown, struct ranking *result);
