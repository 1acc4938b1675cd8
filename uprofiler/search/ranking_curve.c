#include "search/ranking_curve.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

/* The curve starts with about this many evenly spaced points. */
#define EVEN_STEPS 20U
/* Each refinement divides the interval around the working set into this many steps. */
#define FINER_STEPS 5U
/* The most rounds that the pilot spends on each set of points. */
#define PILOT_ROUNDS 7U
/* An idle page gains less than this share of what a busy page does, on average. */
#define IDLE_GAIN_SHARE 0.25

void curve_deinit(struct curve *curve)
{
	vec_free(&curve->points);
	vec_free(&curve->controls);
}

/*
 * Returns the index of the first point whose slowdown is at most @allowed, and sets *@slowdown to
 * that, unless it is NULL. Each point is first moved by @shift (-1, 0 or 1) times its margin.
 */
static size_t first_point_within(const struct curve *curve, double allowed, int shift,
				 double *slowdown)
{
	size_t count = curve->points.count, index = 0;
	AUTO_FREE double *fit = xcalloc(count, sizeof(*fit));

	for (size_t i = 0; i < count; i++) {
		struct estimate change = curve->points.at[i].change;

		fit[i] = change.value + (shift ? shift * (change.high - change.value) : 0);
	}
	/* More cached pages cannot cost time, so a rise is noise. */
	summary_fit_decreasing(fit, count);
	while (index < count && fit[index] > allowed)
		index++;
	if (slowdown)
		*slowdown = index < count ? fmax(fit[index], 0) : 0;
	return index;
}

/*
 * Returns the slowdown that the pages after the busy ones cause, if each of them gains far less
 * than a busy page, and otherwise 0. However many there are, such pages are no part of a working
 * set.
 */
static double idle_slowdown(const struct curve *curve)
{
	double all = curve->points.at[0].change.value, idle = 0;

	vec_each(point, &curve->points)
		idle = point->pages == curve->busy_pages ? point->change.value : idle;
	if (!curve->busy_pages || curve->busy_pages == curve->max_pages || idle <= 0)
		return 0;
	return idle / (curve->max_pages - curve->busy_pages) <
			       IDLE_GAIN_SHARE * (all - idle) / curve->busy_pages ?
		       idle :
		       0;
}

/* Returns the index of the first point that achieves CURVE_GAIN. */
static size_t first_sufficient_point(const struct curve *curve, int shift, double *slowdown)
{
	double idle = idle_slowdown(curve);
	double allowed = idle + (1 - CURVE_GAIN) * (curve->points.at[0].change.value - idle);

	return MAX(first_point_within(curve, allowed, shift, slowdown), 1U);
}

static uint32_t pages_at(const struct curve *curve, size_t index)
{
	return index < curve->points.count ? curve->points.at[index].pages : curve->max_pages;
}

/* Sets the working set and its bounds. */
static void find_working_set(struct curve *curve)
{
	curve->working_set_slowdown = NAN;
	curve->working_set_pages = curve->working_set_low_pages = curve->working_set_high_pages = 0;
	if (curve->points.at[0].pages || curve->points.at[0].change.low <= COMPARE_MIN_CHANGE)
		return;

	size_t enough = first_sufficient_point(curve, 0, &curve->working_set_slowdown);

	curve->working_set_pages = pages_at(curve, enough);
	curve->working_set_low_pages =
		MIN(pages_at(curve, first_sufficient_point(curve, -1, NULL) - 1) + 1,
		    curve->working_set_pages);
	curve->working_set_high_pages = pages_at(curve, first_sufficient_point(curve, 1, NULL));
}

/* Rebuilds the curve from the sampler's log, and finds the working set and the sufficient pages. */
static void evaluate(struct curve *curve, const struct sampler *sampler)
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
		return;

	AUTO_FREE struct comparison *comparisons = xcalloc(count, sizeof(*comparisons));

	compare_subjects(samples, count, &curve->controls, DIRECTION_SLOWER, comparisons);
	for (size_t i = 0; i < count; i++) {
		curve->points.at[i].change = comparisons[i].change;
		vec_free(&samples[i]);
	}
	find_working_set(curve);

	size_t within = first_point_within(curve, curve->max_slowdown, 0, NULL);

	/* Without a clear gain, only a bound on the first point can show that any size is enough.
	 */
	if (!curve->working_set_pages)
		within = curve->points.at->change.high <= curve->max_slowdown ? 0 : count;
	curve->sufficient_pages = within < count ? (int64_t)curve->points.at[within].pages : -1;
}

typedef VEC(uint32_t) point_list;

/* Adds points between @high and the last measured point below it. */
static void add_points_below(const struct curve *curve, uint32_t high, point_list *points)
{
	uint32_t low = high;

	vec_each(point, &curve->points)
		low = point->pages < high ? point->pages : low;

	/* Steps are at least 1%, since closer points differ by less than the noise. */
	uint32_t step = MAX(howmany(high - low, FINER_STEPS), MAX(high / 100, 1U));

	for (uint32_t pages = low + step; pages < high; pages += step)
		vec_push(points, pages);
}

/* Measures @points briefly, and adds points until the working set and sufficient pages are located.
 */
static struct error *pilot(struct curve *curve, struct sampler *sampler, point_list *points,
			   uint64_t rounds)
{
	for (size_t done = 0; done < points->count && !sampler->out_of_time;) {
		uint64_t pilot_rounds = rounds;
		struct error *error =
			sampler_run(sampler, "locating the working set", points->at + done,
				    points->count - done, &pilot_rounds);

		evaluate(curve, sampler);
		TRY(error);
		done = points->count;
		add_points_below(curve, curve->working_set_pages, points);
		if (curve->max_slowdown && curve->sufficient_pages > 0 &&
		    curve->sufficient_pages != curve->working_set_pages)
			add_points_below(curve, (uint32_t)curve->sufficient_pages, points);
	}
	return NULL;
}

struct error *curve_measure(struct curve *curve, struct sampler *sampler, uint64_t rounds,
			    bool every)
{
	point_list points AUTO_VEC = { 0 };
	uint32_t max = curve->max_pages, end = curve->busy_pages ?: max;
	uint32_t step = every ? 1 : MAX(end / EVEN_STEPS, 1U);

	/*
	 * The points are evenly spaced, with powers of two before the first step, where a few hot
	 * pages would show.
	 */
	for (uint32_t pages = 0; pages <= max; pages++) {
		if ((pages % step == 0 && (pages < end || every)) || pages == end || pages == max ||
		    (pages < step && powerof2(pages)))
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
