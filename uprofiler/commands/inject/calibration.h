/* Calibration: which bandwidth each intensity gives. */
#pragma once

#include "commands/inject/inject_ops.h"

/* The least injection rate that a search or the closed loop tries. */
#define MIN_RATE 0.002

/* From full intensity downwards. All zeroes until calibration_init(). */
struct calibration {
	number_list intensities, rates;
};

FALLIBLE calibration_init(struct calibration *calibration, struct inject_ops *ops);
double calibration_full_per_s(const struct calibration *calibration);
/* For an injection @rate, which is a share of that. */
double calibration_intensity(const struct calibration *calibration, double rate);
/* The same for a bandwidth, corrected by measuring it. */
FALLIBLE calibration_aim(const struct calibration *calibration, struct inject_ops *ops,
			 double per_s, double *intensity);
void calibration_deinit(struct calibration *calibration);
