/*
 * A cheap count of which pages a call spends its time on. The call is stopped at random moments,
 * and stepped through a few instructions. Each is also run in a probe, a fork with no data, whose
 * fault gives the address. So nothing is decoded, and a stop costs the same for any footprint.
 */
#pragma once

#include "trial/trial.h"

struct access_sampler_spec {
	uint64_t stops; /* for one whole call, and after so many no further call is needed */
	double call_ns;
	uint64_t deadline_ns; /* for the stops */
};

/* Makes the call, and adds one to a page of the footprint for each stop that finds it in use. */
FALLIBLE access_sampler_count(struct trial *trial, const struct access_sampler_spec *plan,
			      uint32_t *counts, uint64_t *stops);
