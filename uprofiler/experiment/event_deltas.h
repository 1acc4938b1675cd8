/* Computes each page's effect on the perf event counts and phase times of a profile. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/* Fails unless --rank-by names something that will be measured. */
FALLIBLE event_deltas_check(const struct experiment *experiment);
/* Returns how many readings (event counts and phase times) the sampler keeps per trial. */
size_t event_deltas_readings(const struct experiment *experiment);
/*
 * Adds the baseline of each event and phase to @profile, and each page's deltas. @subjects[i] is
 * the sampler's subject for page i, which is below @count, or SUBJECT_CONTROL if that page was not
 * measured alone.
 */
void event_deltas_compute(const struct experiment *experiment, const struct sampler *sampler,
			  size_t count, const uint32_t *subjects, struct profile *profile);
