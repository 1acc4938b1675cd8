/* The ranking curve: where to measure it, and where it has fallen far enough. */
#pragma once

#include "search/sampler.h"

/* The working set is the fewest pages that bring this share of the whole gain. */
#define CURVE_GAIN 0.95

struct curve_point {
	uint32_t pages;
	struct estimate change; /* against the controls, in which all pages are cached */
	size_t samples;
};

/* A subject of the sampler is a number of pages, from 0 to @max_pages. */
struct curve {
	uint32_t max_pages;
	VEC(struct curve_point) points; /* by pages */
	sample_list controls;
	/* 0 if there is no clear gain. The bounds follow from those of the points. */
	uint32_t working_set_pages, working_set_low_pages, working_set_high_pages;
};

/*
 * Measures a spread of points that is finer near the working set, or with @every all of them.
 * After an error @curve holds what was measured.
 */
FALLIBLE curve_measure(struct curve *curve, struct sampler *sampler, uint64_t rounds, bool every);
void curve_deinit(struct curve *curve);
