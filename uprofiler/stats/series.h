/* The mean and the worst case of a series of times. Unlike in compare.h, slow trials count. */
#pragma once

#include "stats/compare.h"

typedef VEC(double) series;

/*
 * Returns the mean and its 95% interval. In all of these functions a series must not be empty, and
 * a bound is NAN if there are too few times to compute it.
 */
struct estimate series_mean(const series *times);
/* Returns the longest time, with a prediction interval for the longest of as many new trials. */
struct estimate series_worst(const series *times);

/*
 * Returns how much longer @times are than @others on average, as a fraction of the mean of @others.
 * The comparison is paired: times with the same index were taken close together. @family is the
 * number of comparisons that the caller chooses from, for the Bonferroni correction.
 */
struct comparison series_compare(const series *times, const series *others, size_t family);
