/* What each page does to the events and the phases that were measured beside the time. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/* Fails unless --rank-by names something that will be measured. */
FALLIBLE event_deltas_check(const struct experiment *experiment);
/* How many readings of each trial the sampler has to keep. */
size_t event_deltas_readings(const struct experiment *experiment);
/* Adds them to a profile. Each page is one of the sampler's @count subjects, or SUBJECT_CONTROL for
 * none. */
void event_deltas_compute(const struct experiment *experiment, const struct sampler *sampler,
			  size_t count, const uint32_t *subjects, struct profile *profile);
