/* What each page does to the events and the phases that were measured beside the time. */
#pragma once

#include "experiment/rig.h"

/* Fails unless --rank-by names something that will be measured. */
FALLIBLE effects_check(const struct rig *rig);
/* How many readings of each trial the sampler has to keep. */
size_t effects_readings(const struct rig *rig);
/* Adds them to a profile whose pages are @subjects, in that order. */
void effects_judge(const struct rig *rig, const struct sampler *sampler, const uint32_t *subjects,
		   struct result *profile);
