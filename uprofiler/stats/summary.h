/* Summary statistics. Most of these functions sort @values in place, and it must not be empty. */
#pragma once

#include "stats/compare.h"

double summary_median(double *values, size_t count);
double summary_quantile(double *values, size_t count, double share);
/*
 * Returns a quantile and its 95% interval. The bounds are order statistics, so they hold for any
 * distribution if there are enough values.
 */
struct estimate summary_quantile_bounds(double *values, size_t count, double share);
/* Returns the interquartile range, scaled to equal the standard deviation for normal data. */
double summary_spread(double *values, size_t count);
/*
 * Lowers *@median to the median of a batch of times that would be equal on an idle machine. Returns
 * false if the batch's median is over twice its minimum, which means that other work disturbed it
 * and another batch is needed.
 */
bool summary_update_median(double *values, size_t count, double *median);

/*
 * summary_low_mean() returns a trimmed mean of the values between the 10th and 60th percentiles.
 * The trimming is asymmetric because other work only ever adds time, so slow trials say the least.
 */
#define SUMMARY_STATISTIC "mean of percentiles 10 to 60"

struct low_mean {
	double value;
	double variance; /* the variance of @value, multiplied by the number of values */
	double freedom; /* degrees of freedom behind the variance */
};

struct low_mean summary_low_mean(double *values, size_t count);

/*
 * Returns the half-width of a 95% interval around the median of a time series, or NAN for fewer
 * than three values. Successive values are not independent, so this uses the method of batch means,
 * applied to the medians of up to SUMMARY_BATCHES consecutive batches.
 */
#define SUMMARY_BATCHES 6
double summary_batch_margin(double *values, size_t count);

/* Returns the 97.5th percentile of Student's t: the margin of a 95% interval in standard errors. */
double summary_student_t(double freedom);

/*
 * Replaces @values with the nearest non-increasing sequence (isotonic regression). It does not sort
 * them.
 */
void summary_fit_decreasing(double *values, size_t count);
