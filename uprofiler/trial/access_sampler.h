/*
 * Samples which pages a call spends its time on. The call is stopped at random moments, and
 * single-stepped through a few instructions. Each instruction is first run in the probe, a fork
 * with all data unmapped, where the fault gives the address that it accesses. So no instruction is
 * decoded, and a stop costs the same for any footprint.
 */
#pragma once

#include "trial/trial.h"

struct access_sampler_spec {
	uint64_t stops; /* the number of stops to aim for in one call, and to collect in total */
	double call_ns; /* the expected duration of the call */
	uint64_t deadline_ns; /* no more stops are made after this time */
};

/*
 * Makes the call. Each stop increments *@stops, and appends one entry to @accesses for each page
 * of the footprint that it finds in use.
 */
FALLIBLE access_sampler_count(struct trial *trial, const struct access_sampler_spec *spec,
			      access_list *accesses, uint64_t *stops);
