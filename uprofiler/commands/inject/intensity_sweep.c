#include "commands/inject/intensity_sweep.h"

#include <math.h>
#include <sys/param.h>

#include "util/text.h"

/* The runs alone enter every slowdown, so they get one block per this many points. */
#define POINTS_PER_ALONE_BLOCK 4
/* With ops->more_runs, a sweep goes on for SWEEP_NS, up to MAX_RUNS runs per point. */
#define SWEEP_NS 3e9
#define MAX_RUNS 10000
/* The largest relative correction of an intensity after one block. */
#define MAX_TRIM 0.005
/* A target may exceed full speed by this factor, since full speed itself varies by more. */
#define MAX_EXCESS 1.05

static const double default_rates[] = { 0.005, 0.01, 0.02, 0.04, 0.08, 0.12, 0.16, 0.2,
					0.3,   0.4,  0.5,  0.6,	 0.7,  0.8,  0.9 };

struct sweep_point {
	struct intensity_samples samples;
	double target_per_s;
};

struct sweep_state {
	struct intensity_samples alone;
	VEC(struct sweep_point) points;
};

static void sweep_state_deinit(struct sweep_state *sweep)
{
	intensity_samples_deinit(&sweep->alone);
	vec_each(point, &sweep->points)
		intensity_samples_deinit(&point->samples);
	vec_free(&sweep->points);
}

static void add_point(struct sweep_state *sweep, double intensity, double target_per_s)
{
	vec_each(point, &sweep->points) {
		if (point->samples.intensity == intensity && isnan(target_per_s))
			return;
	}
	vec_push(&sweep->points, { .intensity = intensity }, target_per_s);
}

static struct error *add_level(struct sweep_state *sweep, struct inject_ops *ops,
			       const struct calibration *calibration, const struct level *level)
{
	if (level->kind == LEVEL_INTENSITY) {
		add_point(sweep, level->value, NAN);
		return NULL;
	}

	double full = calibration_full_per_s(calibration), intensity = 1;
	double per_s = level->value * (level->kind == LEVEL_SHARE ? full : 1);

	if (per_s > MAX_EXCESS * full)
		return error_new(STATUS_MACHINE, "ask for less, or give the injectors more cores",
				 "the injectors reach only %s, and not %s", text_rate(full).text,
				 text_rate(per_s).text);
	if (per_s < full)
		TRY(calibration_tune(calibration, ops, per_s, &intensity));
	add_point(sweep, intensity, per_s);
	return NULL;
}

/*
 * Measures one block at each point, then corrects each intensity towards its target bandwidth,
 * because the speed of cores and memory drifts. The steps are clamped to the same size in both
 * directions, which makes the median meet the target.
 */
static struct error *measure_and_trim(struct sweep_state *sweep, struct inject_ops *ops,
				      struct intensity_samples *const *sample_sets, size_t count,
				      size_t runs)
{
	TRY(inject_measure(ops, sample_sets, count, runs));
	vec_each(point, &sweep->points) {
		struct intensity_samples *samples = &point->samples;
		double error =
			point->target_per_s / samples->rates.at[samples->rates.count - 1] - 1;

		if (!isnan(error) && samples->intensity < 1)
			samples->intensity =
				fmin(fmax(samples->intensity *
						  (1 + fmin(fmax(error, -MAX_TRIM), MAX_TRIM)),
					  MIN_INTENSITY),
				     1);
	}
	return NULL;
}

static struct error *measure_points(struct sweep_state *sweep, struct inject_ops *ops)
{
	VEC(struct intensity_samples *) sample_sets AUTO_VEC = { 0 };
	double end_ns = ops->time_ns + SWEEP_NS;

	for (size_t i = 0; i < sweep->points.count; i++) {
		vec_push(&sample_sets, &sweep->points.at[i].samples);
		if (!(i % POINTS_PER_ALONE_BLOCK))
			vec_push(&sample_sets, &sweep->alone);
	}
	for (size_t done = 0; done < ops->runs; done += INJECT_BLOCK_RUNS) {
		inject_report_progress(ops, "measuring: run %zu of %zu", done + 1, ops->runs);
		TRY(measure_and_trim(sweep, ops, sample_sets.at, sample_sets.count,
				     MIN(ops->runs - done, INJECT_BLOCK_RUNS)));
	}
	inject_report_progress(ops, "measuring more runs");
	for (size_t done = ops->runs; ops->more_runs && done < MAX_RUNS && ops->time_ns < end_ns;
	     done += INJECT_BLOCK_RUNS)
		TRY(measure_and_trim(sweep, ops, sample_sets.at, sample_sets.count,
				     INJECT_BLOCK_RUNS));
	return NULL;
}

struct error *intensity_sweep(struct inject_ops *ops, const struct calibration *calibration,
			      const struct level *levels, size_t count,
			      intensity_point_list *points)
{
	CLEANUP(sweep_state_deinit) struct sweep_state sweep = { 0 };

	for (size_t i = 0; i < count; i++)
		TRY(add_level(&sweep, ops, calibration, &levels[i]));
	for (size_t i = 0; !count && i < ARRAY_SIZE(default_rates); i++)
		add_point(&sweep, calibration_intensity(calibration, default_rates[i]), NAN);
	add_point(&sweep, 1, NAN);

	struct error *error = measure_points(&sweep, ops);

	if (!sweep.alone.rates.count)
		return error;
	vec_append(points, intensity_point_of(STAGE_ALONE, ops, &sweep.alone, &sweep.alone));
	vec_each(point, &sweep.points) {
		if (!point->samples.rates.count)
			continue;

		struct intensity_point measured =
			intensity_point_of(STAGE_SWEEP, ops, &point->samples, &sweep.alone);

		measured.target_per_s = point->target_per_s;
		vec_append(points, measured);
	}
	return error;
}
