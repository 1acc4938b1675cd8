/* What each page does to the events and the phases that were measured beside the time. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/* Fails unless --rank-by names something that will be measured. */
FALLIBLE effects_check(const struct rig *rig);
/* How many readings of each trial the sampler has to keep. */
size_t effects_readings(const struct rig *rig);
/* Adds them to a profile. Each page is one of the sampler's @count subjects, or SUBJECT_CONTROL for
 * none. */
void effects_judge(const struct rig *rig, const struct sampler *sampler, size_t count,
		   const uint32_t *subjects, struct profile *profile);
