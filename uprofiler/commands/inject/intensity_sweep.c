#include "commands/inject/intensity_sweep.h"

#include <math.h>
#include <sys/param.h>

#include "util/text.h"

/* The runs alone are in every slowdown, so they get a block for each so many points. */
#define POINTS_FOR_ALONE 4
/* Quick runs go on for this long, up to so many. */
#define TOUR_NS 3e9
#define MAX_RUNS 10000
/* An intensity follows its target by at most this share for each block. */
#define TRIM 0.005
/* Full speed itself varies by more. */
#define MAX_EXCESS 1.05

static const double default_rates[] = { 0.005, 0.01, 0.02, 0.04, 0.08, 0.12, 0.16, 0.2,
					0.3,   0.4,  0.5,  0.6,	 0.7,  0.8,  0.9 };

struct stop {
	struct intensity_samples samples;
	double target_per_s;
};

struct tour {
	struct intensity_samples alone;
	VEC(struct stop) stops;
};

static void tour_deinit(struct tour *tour)
{
	intensity_samples_deinit(&tour->alone);
	vec_each(stop, &tour->stops)
		intensity_samples_deinit(&stop->samples);
	vec_free(&tour->stops);
}

static void add_stop(struct tour *tour, double intensity, double target_per_s)
{
	vec_each(stop, &tour->stops) {
		if (stop->samples.intensity == intensity && isnan(target_per_s))
			return;
	}
	vec_push(&tour->stops, { .intensity = intensity }, target_per_s);
}

static struct error *add_level(struct tour *tour, struct inject_ops *ops,
			       const struct calibration *calibration, const struct level *level)
{
	if (level->kind == LEVEL_INTENSITY) {
		add_stop(tour, level->value, NAN);
		return NULL;
	}

	double full = calibration_full_per_s(calibration), intensity = 1;
	double per_s = level->value * (level->kind == LEVEL_SHARE ? full : 1);

	if (per_s > MAX_EXCESS * full)
		return error_new(STATUS_MACHINE, "ask for less, or give the injectors more cores",
				 "the injectors reach only %s, and not %s", text_rate(full).text,
				 text_rate(per_s).text);
	if (per_s < full)
		TRY(calibration_aim(calibration, ops, per_s, &intensity));
	add_stop(tour, intensity, per_s);
	return NULL;
}

/* The speed of cores and of the memory drifts. Equal steps make the median meet the target. */
static struct error *go_round(struct tour *tour, struct inject_ops *ops,
			      struct intensity_samples *const *sample_sets, size_t count,
			      size_t runs)
{
	TRY(inject_measure(ops, sample_sets, count, runs));
	vec_each(stop, &tour->stops) {
		struct intensity_samples *samples = &stop->samples;
		double error = stop->target_per_s / samples->rates.at[samples->rates.count - 1] - 1;

		if (!isnan(error) && samples->intensity < 1)
			samples->intensity =
				fmin(fmax(samples->intensity * (1 + fmin(fmax(error, -TRIM), TRIM)),
					  MIN_INTENSITY),
				     1);
	}
	return NULL;
}

static struct error *travel(struct tour *tour, struct inject_ops *ops)
{
	VEC(struct intensity_samples *) sample_sets AUTO_VEC = { 0 };
	double end_ns = ops->time_ns + TOUR_NS;

	for (size_t i = 0; i < tour->stops.count; i++) {
		vec_push(&sample_sets, &tour->stops.at[i].samples);
		if (!(i % POINTS_FOR_ALONE))
			vec_push(&sample_sets, &tour->alone);
	}
	for (size_t done = 0; done < ops->runs; done += INJECT_BLOCK_RUNS) {
		inject_report_progress(ops, "measuring: run %zu of %zu", done + 1, ops->runs);
		TRY(go_round(tour, ops, sample_sets.at, sample_sets.count,
			     MIN(ops->runs - done, INJECT_BLOCK_RUNS)));
	}
	inject_report_progress(ops, "measuring more runs");
	for (size_t done = ops->runs; ops->more_runs && done < MAX_RUNS && ops->time_ns < end_ns;
	     done += INJECT_BLOCK_RUNS)
		TRY(go_round(tour, ops, sample_sets.at, sample_sets.count, INJECT_BLOCK_RUNS));
	return NULL;
}

struct error *sweep_run(struct inject_ops *ops, const struct calibration *calibration,
			const struct level *levels, size_t count,
			intensity_point_list *intensity_points)
{
	CLEANUP(tour_deinit) struct tour tour = { 0 };

	for (size_t i = 0; i < count; i++)
		TRY(add_level(&tour, ops, calibration, &levels[i]));
	for (size_t i = 0; !count && i < ARRAY_SIZE(default_rates); i++)
		add_stop(&tour, calibration_intensity(calibration, default_rates[i]), NAN);
	add_stop(&tour, 1, NAN);

	struct error *error = travel(&tour, ops);

	if (!tour.alone.rates.count)
		return error;
	vec_append(intensity_points,
		   intensity_point_of(STAGE_ALONE, ops, &tour.alone, &tour.alone));
	vec_each(stop, &tour.stops) {
		if (!stop->samples.rates.count)
			continue;

		struct intensity_point point =
			intensity_point_of(STAGE_SWEEP, ops, &stop->samples, &tour.alone);

		point.target_per_s = stop->target_per_s;
		vec_append(intensity_points, point);
	}
	return error;
}
