/*
 * Estimates how much slower or faster each subject (a page, a group of pages or another condition
 * under test) is than the control trials that were interleaved with it.
 */
#pragma once

#include <math.h>

#include "util/vec.h"

/* A value and its 95% confidence interval. */
struct estimate {
	double value, low, high;
};

static inline struct estimate estimate_scale(struct estimate estimate, double factor)
{
	return (struct estimate){ factor * estimate.value, factor * estimate.low,
				  factor * estimate.high };
}

/* Turns an estimate of a logarithm into one of the value itself. */
static inline struct estimate estimate_exp(struct estimate estimate)
{
	return (struct estimate){ exp(estimate.value), exp(estimate.low), exp(estimate.high) };
}

/* Returns the two-sided p-value of the hypothesis that the true value is 0, for a normal error. */
double estimate_p_value(struct estimate estimate);

/* The time of one trial, and the median time of the controls just before and after it. */
struct sample {
	double ns;
	double reference_ns;
};

typedef VEC(struct sample) sample_list;

struct comparison {
	struct estimate change; /* as a fraction of the controls' time */
	bool significant; /* after Bonferroni correction for the number of subjects */
};

enum direction {
	DIRECTION_SLOWER = 1,
	DIRECTION_FASTER = -1, /* a positive change is time saved */
};

/* The smallest change that can be significant. Less would not be worth placing a page for. */
#define COMPARE_MIN_CHANGE 0.005

/*
 * The fewest samples that can support a verdict. With fewer, even a subject whose trials all beat
 * every control may be due to chance when there are many subjects.
 */
#define COMPARE_FEW_SAMPLES 3

/* Compares each of @count subjects with @controls, and fills @comparisons. No list may be empty. */
void compare_subjects(const sample_list *subjects, size_t count, const sample_list *controls,
		      enum direction direction, struct comparison *comparisons);
/*
 * Like compare_subjects(), but gives changes as a fraction of @unit_ns. The samples may then be
 * event counts, and may be 0.
 */
void compare_subjects_in(double unit_ns, const sample_list *subjects, size_t count,
			 const sample_list *controls, enum direction direction,
			 struct comparison *comparisons);

/* Returns the typical time of @samples, as defined by summary_low_mean(). */
struct estimate compare_time_ns(const sample_list *samples);
/* Returns the spread of @samples around their references, as a fraction of their typical time. */
double compare_noise(const sample_list *samples);
