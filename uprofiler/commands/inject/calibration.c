#include "commands/inject/calibration.h"

#include <math.h>

#include "commands/inject/config.h"
#include "stats/summary.h"

#define STEP 1.4
#define MAX_STEPS 40
#define ROUNDS 7
#define AIM_TRIES 6
#define AIM_BLOCKS 15
#define AIM_PRECISION 0.01

struct ladder {
	struct intensity_samples steps[MAX_STEPS];
	size_t count;
};

static void ladder_deinit(struct ladder *ladder)
{
	for (size_t i = 0; i < ladder->count; i++)
		intensity_samples_deinit(&ladder->steps[i]);
}

/* A block in which the injectors lost their core looks like the bottom, so it takes three. */
static struct error *descend(struct ladder *ladder, struct inject_ops *ops)
{
	double max = 0;

	for (int low = 0; low < 3 && pow(STEP, -(double)ladder->count) >= MIN_INTENSITY;) {
		struct intensity_samples *step = &ladder->steps[ladder->count];

		step->intensity = pow(STEP, -(double)ladder->count++);
		TRY(ops->measure(ops, step, 0));
		max = fmax(max, step->rates.at[0]);
		low = step->rates.at[0] > 0 && step->rates.at[0] < STEP * MIN_RATE * max ? low + 1 :
											   0;
	}
	return NULL;
}

struct error *calibration_init(struct calibration *calibration, struct inject_ops *ops)
{
	CLEANUP(ladder_deinit) struct ladder ladder = { 0 };

	inject_report_progress(ops, "calibrating");
	TRY(descend(&ladder, ops));
	for (size_t i = ladder.count; i < ROUNDS * ladder.count; i++)
		TRY(ops->measure(ops, &ladder.steps[i % ladder.count], 0));
	for (struct intensity_samples *step = ladder.steps; step < ladder.steps + ladder.count;
	     step++) {
		/* What disturbs an injector only ever takes bandwidth away. */
		double per_s = summary_quantile(step->rates.at, step->rates.count, 0.6);

		if (per_s > 0) {
			vec_push(&calibration->intensities, step->intensity);
			vec_push(&calibration->rates, per_s);
		}
	}
	if (!calibration->rates.count)
		return error_new(STATUS_MACHINE, "keep other work off their cores",
				 "the injectors make no traffic");
	summary_fit_falling(calibration->rates.at, calibration->rates.count);
	return NULL;
}

double calibration_full_per_s(const struct calibration *calibration)
{
	return calibration->rates.at[0];
}

/* The time for a line grows linearly with 1 / intensity, under both controls. */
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

struct error *calibration_aim(const struct calibration *calibration, struct inject_ops *ops,
			      double per_s, double *intensity)
{
	*intensity =
		calibration_intensity(calibration, per_s / calibration_full_per_s(calibration));
	for (int i = 0; i < AIM_TRIES; i++) {
		CLEANUP(intensity_samples_deinit)
		struct intensity_samples samples = { .intensity = *intensity };

		for (int block = 0; block < AIM_BLOCKS; block++)
			TRY(ops->measure(ops, &samples, 0));

		double error = per_s / intensity_samples_rate(&samples).value;

		if (fabs(error - 1) < AIM_PRECISION || !isfinite(error))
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
