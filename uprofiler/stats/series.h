/* The mean and the worst case of a series of times, for which every slow trial counts. */
#pragma once

#include "stats/compare.h"

typedef VEC(double) series;

/* No series may be empty. A bound is NAN if there are too few times for it. */
struct estimate series_mean(const series *times);
/* The longest time. The bounds are where the longest of as many new trials would lie. */
struct estimate series_worst(const series *times);

/*
 * How much longer @times are than @others on average, as a share of those. Times with the same
 * index were taken close together. @family is how many such comparisons the caller chooses from.
 */
struct comparison series_compare(const series *times, const series *others, size_t family);
