/* Measures the bandwidth at each intensity, so that a rate can be turned into an intensity. */
#pragma once

#include "commands/inject/inject_ops.h"

/* The lowest injection rate that a search or the closed loop tries. */
#define MIN_RATE 0.002

/* Intensities and their bandwidths, in descending order. All zeroes until calibration_init(). */
struct calibration {
	number_list intensities, rates;
};

FALLIBLE calibration_init(struct calibration *calibration, struct inject_ops *ops);
double calibration_full_per_s(const struct calibration *calibration);
/* Returns the intensity for an injection @rate, which is a share of calibration_full_per_s(). */
double calibration_intensity(const struct calibration *calibration, double rate);
/* Finds the intensity for the bandwidth @per_s, and refines it by measuring. */
FALLIBLE calibration_tune(const struct calibration *calibration, struct inject_ops *ops,
			  double per_s, double *intensity);
void calibration_deinit(struct calibration *calibration);
