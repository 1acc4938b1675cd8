/* Summaries of a list of values. Each sorts the list, which must not be empty. */
#pragma once

#include "stats/compare.h"

double summary_median(double *values, size_t count);
double summary_quantile(double *values, size_t count, double share);
/* The bounds are two of the values, and hold whatever their distribution is, if there are enough.
 */
struct estimate summary_quantile_bounds(double *values, size_t count, double share);
/* The interquartile range, scaled to match the standard deviation of normal values. */
double summary_spread(double *values, size_t count);
/*
 * For batches of times that would be alike but for other work. Lowers @median to this batch's, and
 * returns false if that is so far above the batch's best that another batch is needed.
 */
bool summary_settle(double *values, size_t count, double *median);

/*
 * Other work only ever adds time, so the slower trials say the least. This is the mean of the
 * values between the 10th and 60th percentiles.
 */
#define SUMMARY_STATISTIC "mean of percentiles 10 to 60"

struct low_mean {
	double value;
	double variance; /* of the value, times the count */
	double freedom; /* degrees of freedom behind the variance */
};

struct low_mean summary_low_mean(double *values, size_t count);

/*
 * For values that follow each other in time, and so are not independent: the margin of a 95%
 * interval around their median, from the medians of consecutive batches. NAN for fewer than three.
 */
#define SUMMARY_BATCHES 6
double summary_batch_margin(double *values, size_t count);

/* The 97.5th percentile of Student's t: the margin of a 95% interval, in standard errors. */
double summary_student_t(double freedom);

/* Replaces @values with the nearest sequence that never rises. This one keeps their order. */
void summary_fit_falling(double *values, size_t count);
