#include "stats/compare.h"

#include <math.h>

#include "stats/ranksum.h"
#include "stats/summary.h"

/* The family-wise error rate: the chance that any subject is significant when none differs. */
#define FAMILY_ERROR 0.01
/* The weight, in degrees of freedom, of the prior variance in estimate_change(). */
#define PRIOR_FREEDOM 4.0
/* The assumed ratio of a change's standard deviation to its size, if no subject shows it. */
#define ASSUMED_RELATIVE_SCATTER 0.2

/*
 * Returns (time - reference) / @unit_ns for each sample. These are differences and not ratios,
 * because a cache miss costs the same whether or not the core is slow at that moment.
 */
static double *changes_of(const sample_list *samples, double unit_ns)
{
	double *changes = xcalloc(samples->count, sizeof(*changes));

	for (size_t i = 0; i < samples->count; i++)
		changes[i] = (samples->at[i].ns - samples->at[i].reference_ns) / unit_ns;
	return changes;
}

/* Returns @value with its 95% Student's t interval, given the @variance of that value. */
static struct estimate t_interval(double value, double variance, double freedom)
{
	double margin = summary_student_t(freedom) * sqrt(variance);

	return (struct estimate){ value, value - margin, value + margin };
}

/*
 * Estimates k in the model: variance = control variance + k * change^2. A large change scatters
 * more than a control does. Only changes beyond three standard deviations are used.
 */
static double relative_variance(const struct low_mean *means, size_t count, struct low_mean control)
{
	VEC(double) ratios AUTO_VEC = { 0 };
	double freedom = 0;

	for (size_t i = 0; i < count; i++) {
		double change = means[i].value - control.value, square = change * change;

		/* With two samples, one outlier would look like a large change that scatters. */
		if (means[i].freedom < 1 || square <= 9 * control.variance)
			continue;
		vec_push(&ratios, fmax(means[i].variance - control.variance, 0) / square);
		freedom += means[i].freedom / (double)count;
	}
	if (!ratios.count)
		return ASSUMED_RELATIVE_SCATTER * ASSUMED_RELATIVE_SCATTER;

	/*
	 * The median of variances from few samples is below their mean. The Wilson-Hilferty
	 * approximation of the chi-squared median corrects for that.
	 */
	freedom = fmax(freedom * (double)count / (double)ratios.count, 1);
	return summary_median(ratios.at, ratios.count) / pow(1 - 2 / (9 * freedom), 3);
}

/*
 * Returns a subject's change and its interval. A few samples say little about their own variance,
 * so it is shrunk toward a prior from the controls and the other subjects (empirical Bayes).
 */
static struct estimate estimate_change(struct low_mean own, size_t samples, struct low_mean control,
				       size_t controls, double relative)
{
	double change = own.value - control.value;
	double prior = control.variance + relative * change * change;
	double freedom = PRIOR_FREEDOM + own.freedom;
	double variance = (PRIOR_FREEDOM * prior + own.freedom * own.variance) / freedom;

	return t_interval(change, variance / (double)samples + control.variance / (double)controls,
			  freedom);
}

void compare_subjects(const sample_list *subjects, size_t count, const sample_list *controls,
		      enum direction direction, struct comparison *comparisons)
{
	compare_subjects_in(compare_time_ns(controls).value, subjects, count, controls, direction,
			    comparisons);
}

void compare_subjects_in(double unit_ns, const sample_list *subjects, size_t count,
			 const sample_list *controls, enum direction direction,
			 struct comparison *comparisons)
{
	CLEANUP(ranksum_deinit) struct ranksum test = { 0 };
	AUTO_FREE struct low_mean *means = xcalloc(count, sizeof(*means));
	AUTO_FREE double *sorted = changes_of(controls, unit_ns);
	struct low_mean control = summary_low_mean(sorted, controls->count);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE double *changes = changes_of(&subjects[i], unit_ns);
		uint64_t inversions = 0;

		means[i] = summary_low_mean(changes, subjects[i].count);
		for (size_t j = 0; j < subjects[i].count; j++)
			inversions += ranksum_inversions(sorted, controls->count, changes[j],
							 direction == DIRECTION_SLOWER);
		comparisons[i].significant =
			ranksum_p_value(&test, subjects[i].count, controls->count, inversions) <=
			FAMILY_ERROR / (double)count;
	}

	double relative = relative_variance(means, count, control);

	for (size_t i = 0; i < count; i++) {
		struct estimate change = estimate_change(means[i], subjects[i].count, control,
							 controls->count, relative);

		if (direction == DIRECTION_FASTER)
			change = (struct estimate){ -change.value, -change.high, -change.low };
		comparisons[i].change = change;
		comparisons[i].significant &= change.low > COMPARE_MIN_CHANGE;
	}
}

struct estimate compare_time_ns(const sample_list *samples)
{
	AUTO_FREE double *times = xcalloc(samples->count, sizeof(*times));

	for (size_t i = 0; i < samples->count; i++)
		times[i] = samples->at[i].ns;

	struct low_mean mean = summary_low_mean(times, samples->count);

	return t_interval(mean.value, mean.variance / (double)samples->count, mean.freedom);
}

double compare_noise(const sample_list *samples)
{
	AUTO_FREE double *changes = changes_of(samples, compare_time_ns(samples).value);

	return summary_spread(changes, samples->count);
}

double estimate_p_value(struct estimate estimate)
{
	const double z_95 = 1.96;
	double margin =
		estimate.value > 0 ? estimate.value - estimate.low : estimate.high - estimate.value;

	return erfc(fabs(estimate.value) / margin * z_95 / M_SQRT2);
}
