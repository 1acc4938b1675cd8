/*
 * Measures the ranking curve, which is the slowdown as a function of how many top-ranked pages stay
 * cached, and finds the working set on it.
 */
#pragma once

#include "search/trial_rounds.h"

/* The working set is the fewest pages that bring this fraction of the gain from caching all. */
#define CURVE_GAIN 0.95

struct curve_point {
	uint32_t pages;
	struct estimate change; /* relative to the controls, in which all pages are cached */
	size_t samples;
};

/* Each subject that the sampler tries is a number of cached pages, from 0 to @max_pages. */
struct curve {
	uint32_t max_pages;
	uint32_t busy_pages; /* most points lie below this, since the later pages matter little; or
				0 */
	double max_slowdown; /* the bound for sufficient_pages, as a fraction; or 0 */
	VEC(struct curve_point) points; /* sorted by number of pages */
	sample_list controls;
	/* The working set, or 0 if there is no clear gain. Its bounds follow from the points'. */
	uint32_t working_set_pages, working_set_low_pages, working_set_high_pages;
	double working_set_slowdown; /* what remains at the working set, or NAN */
	int64_t sufficient_pages; /* the fewest that keep max_slowdown, or -1 if none were seen to
				   */
};

/*
 * Measures the curve at points that are denser near the working set or, with @every, at every
 * number of pages. After an error, @curve holds what was measured.
 */
FALLIBLE curve_measure(struct curve *curve, struct sampler *sampler, uint64_t rounds, bool every);
void curve_deinit(struct curve *curve);
