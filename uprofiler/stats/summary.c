#include "stats/summary.h"

#include <math.h>

#include "util/vec.h"

/* The quantiles between which summary_low_mean() averages. */
#define BAND_LOW 0.1
#define BAND_HIGH 0.6

static int ascending(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share)
{
	double position = share * (double)(count - 1);
	size_t below = (size_t)position;

	if (below + 1 >= count)
		return sorted[count - 1];
	return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

double summary_quantile(double *values, size_t count, double share)
{
	qsort(values, count, sizeof(*values), ascending);
	return quantile(values, count, share);
}

/* The number of values below the true quantile is binomial, which gives the bounds' ranks. */
struct estimate summary_quantile_bounds(double *values, size_t count, double share)
{
	double value = summary_quantile(values, count, share), last = (double)count - 1;
	double margin = 1.96 * sqrt((double)count * share * (1 - share));

	return (struct estimate){ value, values[(size_t)fmax(floor(share * last - margin), 0)],
				  values[(size_t)fmin(ceil(share * last + margin), last)] };
}

double summary_median(double *values, size_t count)
{
	return summary_quantile(values, count, 0.5);
}

bool summary_update_median(double *values, size_t count, double *median)
{
	double own = summary_median(values, count);

	*median = fmin(*median, own);
	return own <= 2 * values[0];
}

double summary_batch_margin(double *values, size_t count)
{
	size_t batches = count < SUMMARY_BATCHES ? count : SUMMARY_BATCHES;
	double mean = 0, squares = 0, n = (double)batches;

	if (count < 3)
		return NAN;
	for (size_t i = 0; i < batches; i++) {
		size_t first = i * count / batches, end = (i + 1) * count / batches;
		double median = summary_median(values + first, end - first), step = median - mean;

		mean += step / (double)(i + 1);
		squares += step * (median - mean);
	}
	return summary_student_t(n - 1) * sqrt(squares / (n - 1) / n);
}

double summary_spread(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return (quantile(values, count, 0.75) - quantile(values, count, 0.25)) / 1.349;
}

/* The variance of a trimmed mean comes from the winsorized values (Tukey and McLaughlin). */
struct low_mean summary_low_mean(double *values, size_t count)
{
	const double n = (double)count, band = BAND_HIGH - BAND_LOW;
	struct low_mean result = { .freedom = (n - 1) * band };
	double mean = 0, squares = 0;

	qsort(values, count, sizeof(*values), ascending);

	double low = quantile(values, count, BAND_LOW), high = quantile(values, count, BAND_HIGH);

	for (size_t i = 0; i < count; i++) {
		double at = (double)i;
		double weight = fmin(at + 1, BAND_HIGH * n) - fmax(at, BAND_LOW * n);
		double clamped = fmin(fmax(values[i], low), high), step = clamped - mean;

		result.value += fmax(weight, 0) * values[i] / (band * n);
		mean += step / (at + 1);
		squares += step * (clamped - mean);
	}
	if (count > 1)
		result.variance = squares / (n - 1) / (band * band);
	return result;
}

/* This is the pool-adjacent-violators algorithm. */
void summary_fit_decreasing(double *values, size_t count)
{
	for (size_t end = 1; end <= count; end++) {
		size_t start = end - 1;
		double sum = values[start];

		while (start && values[start - 1] < sum / (double)(end - start))
			sum += values[--start];
		for (size_t i = start; i < end; i++)
			values[i] = sum / (double)(end - start);
	}
}

/* This is Abramowitz and Stegun's series 26.7.5, which is accurate from 2 degrees of freedom up. */
double summary_student_t(double freedom)
{
	double inverse = 1 / fmax(freedom, 2);

	return 1.959964 +
	       inverse * (2.372271 +
			  inverse * (2.822499 + inverse * (2.555850 + inverse * 1.589534)));
}
