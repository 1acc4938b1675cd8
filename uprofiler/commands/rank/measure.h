/* The runtime as the top k pages of a profile stay cached, and its other pages do not. */
#pragma once

#include "commands/rank/result.h"
#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/*
 * Measures with a rig whose session has started. With @reverse the least important pages come
 * first. After an error @result holds what was measured, and no back end if that is nothing.
 */
FALLIBLE rank_measure(struct experiment *experiment, const struct profile *profile, bool reverse,
		      struct ranking *result);
