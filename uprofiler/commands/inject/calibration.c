#include "commands/inject/calibration.h"

#include <math.h>

#include "commands/inject/config.h"
#include "stats/summary.h"

/* The ratio between two neighboring intensities of the table. */
#define STEP 1.4
#define MAX_STEPS 40
#define BLOCKS_PER_STEP 7
/* The most blocks that one calibration repeats. */
#define MAX_RETRIES 200
/* Tuning ends after TUNE_TRIES corrections, or once the relative error is below TUNE_PRECISION. */
#define TUNE_TRIES 6
#define TUNE_BLOCKS 15
#define TUNE_PRECISION 0.01

struct step_table {
	struct intensity_samples steps[MAX_STEPS];
	size_t count;
};

static void step_table_deinit(struct step_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		intensity_samples_deinit(&table->steps[i]);
}

/*
 * Measures ever lower intensities until three in a row give about MIN_RATE or less. One is not
 * enough, since the rate is also low in a block during which the injectors were preempted.
 */
static struct error *add_steps(struct step_table *table, struct inject_ops *ops)
{
	double max = 0;

	for (int low = 0; low < 3 && pow(STEP, -(double)table->count) >= MIN_INTENSITY;) {
		struct intensity_samples *step = &table->steps[table->count];

		step->intensity = pow(STEP, -(double)table->count++);
		TRY(ops->measure(ops, step, 0));
		max = fmax(max, step->rates.at[0]);
		low = step->rates.at[0] > 0 && step->rates.at[0] < STEP * MIN_RATE * max ? low + 1 :
											   0;
	}
	return NULL;
}

static bool has_traffic(const struct intensity_samples *step)
{
	return step->rates.at[step->rates.count - 1] > 0;
}

/*
 * Adds a block to @step. A block without any traffic only shows that other work had the injectors'
 * cores for a time slice, so it is repeated while there are *@retries left.
 */
static struct error *add_block(struct inject_ops *ops, struct intensity_samples *step, int *retries)
{
	TRY(ops->measure(ops, step, 0));
	for (; !has_traffic(step) && *retries; --*retries) {
		step->rates.count--;
		TRY(ops->measure(ops, step, 0));
	}
	return NULL;
}

struct error *calibration_init(struct calibration *calibration, struct inject_ops *ops)
{
	CLEANUP(step_table_deinit) struct step_table table = { 0 };
	int retries = MAX_RETRIES;

	inject_report_progress(ops, "calibrating");
	TRY(add_steps(&table, ops));
	for (size_t i = table.count; i < BLOCKS_PER_STEP * table.count; i++)
		TRY(add_block(ops, &table.steps[i % table.count], &retries));
	for (struct intensity_samples *step = table.steps; step < table.steps + table.count;
	     step++) {
		/* Noise only lowers the bandwidth, so take a quantile above the median. */
		double per_s = summary_quantile(step->rates.at, step->rates.count, 0.6);

		if (per_s > 0) {
			vec_push(&calibration->intensities, step->intensity);
			vec_push(&calibration->rates, per_s);
		}
	}
	if (!calibration->rates.count)
		return error_new(STATUS_MACHINE, "keep other work off the injectors' cores",
				 "the injectors cause no memory traffic");
	summary_fit_decreasing(calibration->rates.at, calibration->rates.count);
	return NULL;
}

double calibration_full_per_s(const struct calibration *calibration)
{
	return calibration->rates.at[0];
}

/*
 * Interpolates 1 / intensity linearly in 1 / bandwidth, because under both controls the time per
 * cache line grows linearly with 1 / intensity.
 */
double calibration_intensity(const struct calibration *calibration, double rate)
{
	const double *rates = calibration->rates.at, *intensities = calibration->intensities.at;
	double per_s = rate * calibration_full_per_s(calibration);
	size_t last = calibration->rates.count - 1;

	if (rate >= 1)
		return 1;
	for (size_t i = 1; i <= last; i++) {
		if (rates[i] > per_s)
			continue;

		double share = (1 / per_s - 1 / rates[i - 1]) / (1 / rates[i] - 1 / rates[i - 1]);

		return 1 / ((1 - share) / intensities[i - 1] + share / intensities[i]);
	}
	return fmax(intensities[last] * per_s / rates[last], MIN_INTENSITY);
}

struct error *calibration_tune(const struct calibration *calibration, struct inject_ops *ops,
			       double per_s, double *intensity)
{
	*intensity =
		calibration_intensity(calibration, per_s / calibration_full_per_s(calibration));
	for (int i = 0; i < TUNE_TRIES; i++) {
		CLEANUP(intensity_samples_deinit)
		struct intensity_samples samples = { .intensity = *intensity };

		for (int block = 0; block < TUNE_BLOCKS; block++)
			TRY(ops->measure(ops, &samples, 0));

		double error = per_s / intensity_samples_rate(&samples).value;

		if (fabs(error - 1) < TUNE_PRECISION || !isfinite(error))
			break;
		*intensity = fmin(fmax(*intensity * fmin(error, STEP), MIN_INTENSITY), 1);
	}
	return NULL;
}

void calibration_deinit(struct calibration *calibration)
{
	vec_free(&calibration->intensities);
	vec_free(&calibration->rates);
}
