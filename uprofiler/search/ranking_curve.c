#include "search/ranking_curve.h"

#include <sys/param.h>

#include "stats/summary.h"

/* The curve starts with about this many evenly spaced points. */
#define EVEN_STEPS 20U
/* Each refinement divides the interval around the working set into this many steps. */
#define FINER_STEPS 5U
/* The most rounds that the pilot spends on each set of points. */
#define PILOT_ROUNDS 7U

void curve_deinit(struct curve *curve)
{
	vec_free(&curve->points);
	vec_free(&curve->controls);
}

/*
 * Returns the index of the first point that achieves CURVE_GAIN. Each point is first moved by
 * @shift (-1, 0 or 1) times its margin, to find the bounds of the working set.
 */
static size_t first_sufficient_point(const struct curve *curve, int shift)
{
	size_t count = curve->points.count, index = 0;
	AUTO_FREE double *fit = xcalloc(count, sizeof(*fit));
	double allowed = (1 - CURVE_GAIN) * curve->points.at[0].change.value;

	for (size_t i = 0; i < count; i++) {
		struct estimate change = curve->points.at[i].change;

		fit[i] = change.value + shift * (change.high - change.value);
	}
	/* More cached pages cannot cost time, so a rise is noise. */
	summary_fit_decreasing(fit, count);
	while (index < count && fit[index] > allowed)
		index++;
	return MAX(index, 1U);
}

static uint32_t pages_at(const struct curve *curve, size_t index)
{
	return index < curve->points.count ? curve->points.at[index].pages : curve->max_pages;
}

/* Sets the working set and its bounds. Returns the largest measured number of pages below it. */
static uint32_t find_working_set(struct curve *curve)
{
	curve->working_set_pages = curve->working_set_low_pages = curve->working_set_high_pages = 0;
	if (curve->points.at[0].pages || curve->points.at[0].change.low <= COMPARE_MIN_CHANGE)
		return 0;

	size_t enough = first_sufficient_point(curve, 0);

	curve->working_set_pages = pages_at(curve, enough);
	curve->working_set_low_pages =
		MIN(pages_at(curve, first_sufficient_point(curve, -1) - 1) + 1,
		    curve->working_set_pages);
	curve->working_set_high_pages = pages_at(curve, first_sufficient_point(curve, 1));
	return pages_at(curve, enough - 1);
}

/* Rebuilds the curve from the sampler's log, and returns the result of find_working_set(). */
static uint32_t evaluate(struct curve *curve, const struct sampler *sampler)
{
	AUTO_FREE sample_list *samples = xcalloc(curve->max_pages + 1, sizeof(*samples));
	size_t count = 0;

	curve->points.count = curve->controls.count = 0;
	sampler_collect(sampler, samples, &curve->controls);
	for (uint32_t pages = 0; pages <= curve->max_pages; pages++) {
		if (!samples[pages].count)
			continue;
		vec_push(&curve->points, pages, .samples = samples[pages].count);
		samples[count++] = samples[pages];
	}
	if (!count)
		return 0;

	AUTO_FREE struct comparison *comparisons = xcalloc(count, sizeof(*comparisons));

	compare_subjects(samples, count, &curve->controls, DIRECTION_SLOWER, comparisons);
	for (size_t i = 0; i < count; i++) {
		curve->points.at[i].change = comparisons[i].change;
		vec_free(&samples[i]);
	}
	return find_working_set(curve);
}

typedef VEC(uint32_t) point_list;

/* Measures @points briefly, and keeps adding points around the working set until it is located. */
static struct error *pilot(struct curve *curve, struct sampler *sampler, point_list *points,
			   uint64_t rounds)
{
	for (size_t done = 0; done < points->count && !sampler->out_of_time;) {
		uint64_t pilot_rounds = rounds;
		struct error *error =
			sampler_run(sampler, "locating the working set", points->at + done,
				    points->count - done, &pilot_rounds);
		uint32_t low = evaluate(curve, sampler), high = curve->working_set_pages;
		/* Steps are at least 1%, since closer points differ by less than the noise. */
		uint32_t step = MAX(howmany(high - low, FINER_STEPS), MAX(high / 100, 1U));

		TRY(error);
		done = points->count;
		for (uint32_t pages = low + step; pages < high; pages += step)
			vec_push(points, pages);
	}
	return NULL;
}

struct error *curve_measure(struct curve *curve, struct sampler *sampler, uint64_t rounds,
			    bool every)
{
	point_list points AUTO_VEC = { 0 };
	uint32_t max = curve->max_pages, step = every ? 1 : MAX(max / EVEN_STEPS, 1U);

	/*
	 * The points are evenly spaced, with powers of two before the first step, where a few hot
	 * pages would show.
	 */
	for (uint32_t pages = 0; pages <= max; pages++) {
		if (pages % step == 0 || pages == max || (pages < step && powerof2(pages)))
			vec_push(&points, pages);
	}
	if (step > 1)
		TRY(pilot(curve, sampler, &points, MIN(rounds ?: PILOT_ROUNDS, PILOT_ROUNDS)));

	/*
	 * The cost of a miss drifts, so points compare well only if they were measured together.
	 * The pilot's samples are kept only if there is no whole round to replace them.
	 */
	size_t pilot_entries = sampler->log.count;
	struct error *error = sampler_run(sampler, "rank", points.at, points.count, &rounds);

	if (rounds)
		sampler_forget(sampler, pilot_entries);
	evaluate(curve, sampler);
	return error;
}
