#include "stats/series.h"

#include <math.h>
#include <sys/param.h>

#include "stats/ranksum.h"
#include "stats/summary.h"

/* The family-wise error rate: the chance that any comparison is significant when none differs. */
#define FAMILY_ERROR 0.01
/*
 * How many of the longest times series_worst() uses. The maximum of a new series of the same length
 * is below the sixth longest of this one with a probability of at most 1/2^6.
 */
#define TAIL 6U

static double *sorted_copy(const series *times)
{
	double *copy = xcalloc(times->count, sizeof(*copy));

	memcpy(copy, times->at, times->count * sizeof(*copy));
	summary_median(copy, times->count);
	return copy;
}

struct estimate series_mean(const series *times)
{
	double count = (double)times->count, mean = 0, squares = 0;

	vec_each(time, times)
		mean += *time / count;
	vec_each(time, times)
		squares += (*time - mean) * (*time - mean);

	double margin = times->count < COMPARE_FEW_SAMPLES ?
				NAN :
				summary_student_t(count - 1) * sqrt(squares / (count - 1) / count);

	return (struct estimate){ mean, mean - margin, mean + margin };
}

/*
 * The lower bound is an order statistic, and holds for any distribution. No upper bound can do
 * that, so the excesses over the lower bound are assumed to be exponential. Allowing for the
 * uncertainty of their mean gives:
 *
 *   high = low + sum(excesses) * ((TAIL / 0.025)^(1 / (TAIL - 1)) - 1)
 */
struct estimate series_worst(const series *times)
{
	AUTO_FREE double *sorted = sorted_copy(times);
	double worst = sorted[times->count - 1], excess = 0;

	if (times->count < TAIL)
		return (struct estimate){ worst, NAN, NAN };

	const double *tail = sorted + times->count - TAIL;

	for (size_t i = 1; i < TAIL; i++)
		excess += tail[i] - tail[0];
	return (struct estimate){ worst, tail[0],
				  tail[0] + excess * (pow(TAIL / 0.025, 1.0 / (TAIL - 1)) - 1) };
}

/*
 * Whether a two-sided rank-sum test confirms a change. One outlier can move a mean, but not the
 * ranks.
 */
static bool ranks_differ(const series *times, const series *others, bool longer, size_t family)
{
	CLEANUP(ranksum_deinit) struct ranksum test = { 0 };
	AUTO_FREE double *sorted = sorted_copy(others);
	uint64_t inversions = 0;

	vec_each(time, times)
		inversions += ranksum_inversions(sorted, others->count, *time, longer);
	return ranksum_p_value(&test, times->count, others->count, inversions) <=
	       FAMILY_ERROR / 2 / (double)family;
}

struct comparison series_compare(const series *times, const series *others, size_t family)
{
	series changes AUTO_VEC = { 0 };
	double unit = series_mean(others).value;

	for (size_t i = 0; i < MIN(times->count, others->count); i++)
		vec_push(&changes, (times->at[i] - others->at[i]) / unit);

	struct estimate change = series_mean(&changes);

	/* A call cannot save more than all of its time. */
	change.low = change.low < -1 ? -1 : change.low;

	bool clear = change.low > COMPARE_MIN_CHANGE || change.high < -COMPARE_MIN_CHANGE;

	return (struct comparison){ change, clear && ranks_differ(times, others, change.value > 0,
								  family) };
}
