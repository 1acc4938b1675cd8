#include "commands/inject/intensity_sweep.h"

#include <math.h>
#include <sys/param.h>

#include "util/text.h"

/* The runs alone are in every slowdown, so they get a block for each so many points. */
#define POINTS_FOR_ALONE 4
/* Quick runs go on for this long, up to so many. */
#define TOUR_NS 3e9
#define MOST_RUNS 10000
/* An intensity follows its target by at most this share for each block. */
#define TRIM 0.005
/* Full speed itself varies by more. */
#define MOST_EXCESS 1.05

static const double usual_rates[] = { 0.005, 0.01, 0.02, 0.04, 0.08, 0.12, 0.16, 0.2,
				      0.3,   0.4,  0.5,	 0.6,  0.7,  0.8,  0.9 };

struct stop {
	struct dose dose;
	double target_per_s;
};

struct tour {
	struct dose alone;
	VEC(struct stop) stops;
};

static void tour_deinit(struct tour *tour)
{
	dose_deinit(&tour->alone);
	vec_each(stop, &tour->stops)
		dose_deinit(&stop->dose);
	vec_free(&tour->stops);
}

static void add_stop(struct tour *tour, double intensity, double target_per_s)
{
	vec_each(stop, &tour->stops) {
		if (stop->dose.intensity == intensity && isnan(target_per_s))
			return;
	}
	vec_push(&tour->stops, { .intensity = intensity }, target_per_s);
}

static struct error *add_level(struct tour *tour, struct plant *plant,
			       const struct calibration *calibration, const struct level *level)
{
	if (level->kind == LEVEL_INTENSITY) {
		add_stop(tour, level->value, NAN);
		return NULL;
	}

	double full = calibration_full_per_s(calibration), intensity = 1;
	double per_s = level->value * (level->kind == LEVEL_SHARE ? full : 1);

	if (per_s > MOST_EXCESS * full)
		return error_new(STATUS_MACHINE, "ask for less, or give the injectors more cores",
				 "the injectors reach only %s, and not %s", text_rate(full).text,
				 text_rate(per_s).text);
	if (per_s < full)
		TRY(calibration_aim(calibration, plant, per_s, &intensity));
	add_stop(tour, intensity, per_s);
	return NULL;
}

/* The speed of cores and of the memory drifts. Equal steps make the median meet the target. */
static struct error *go_round(struct tour *tour, struct plant *plant, struct dose *const *doses,
			      size_t count, size_t runs)
{
	TRY(plant_measure(plant, doses, count, runs));
	vec_each(stop, &tour->stops) {
		struct dose *dose = &stop->dose;
		double error = stop->target_per_s / dose->rates.at[dose->rates.count - 1] - 1;

		if (!isnan(error) && dose->intensity < 1)
			dose->intensity =
				fmin(fmax(dose->intensity * (1 + fmin(fmax(error, -TRIM), TRIM)),
					  LEAST_INTENSITY),
				     1);
	}
	return NULL;
}

static struct error *travel(struct tour *tour, struct plant *plant)
{
	VEC(struct dose *) doses AUTO_VEC = { 0 };
	double end_ns = plant->time_ns + TOUR_NS;

	for (size_t i = 0; i < tour->stops.count; i++) {
		vec_push(&doses, &tour->stops.at[i].dose);
		if (!(i % POINTS_FOR_ALONE))
			vec_push(&doses, &tour->alone);
	}
	for (size_t done = 0; done < plant->runs; done += PLANT_BLOCK_RUNS) {
		plant_announce(plant, "measuring: run %zu of %zu", done + 1, plant->runs);
		TRY(go_round(tour, plant, doses.at, doses.count,
			     MIN(plant->runs - done, PLANT_BLOCK_RUNS)));
	}
	plant_announce(plant, "measuring more runs");
	for (size_t done = plant->runs;
	     plant->more_runs && done < MOST_RUNS && plant->time_ns < end_ns;
	     done += PLANT_BLOCK_RUNS)
		TRY(go_round(tour, plant, doses.at, doses.count, PLANT_BLOCK_RUNS));
	return NULL;
}

struct error *sweep_run(struct plant *plant, const struct calibration *calibration,
			const struct level *levels, size_t count, response_list *responses)
{
	CLEANUP(tour_deinit) struct tour tour = { 0 };

	for (size_t i = 0; i < count; i++)
		TRY(add_level(&tour, plant, calibration, &levels[i]));
	for (size_t i = 0; !count && i < ARRAY_SIZE(usual_rates); i++)
		add_stop(&tour, calibration_intensity(calibration, usual_rates[i]), NAN);
	add_stop(&tour, 1, NAN);

	struct error *error = travel(&tour, plant);

	if (!tour.alone.rates.count)
		return error;
	vec_append(responses, response_of(STAGE_ALONE, plant, &tour.alone, &tour.alone));
	vec_each(stop, &tour.stops) {
		if (!stop->dose.rates.count)
			continue;

		struct response response =
			response_of(STAGE_SWEEP, plant, &stop->dose, &tour.alone);

		response.target_per_s = stop->target_per_s;
		vec_append(responses, response);
	}
	return error;
}
