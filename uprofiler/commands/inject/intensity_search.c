#include "commands/inject/intensity_search.h"

#include <math.h>

/*
 * A try of one rate takes batches of ops->runs runs until the outcome is significant, up to
 * MAX_BATCHES batches or TRY_NS. A check of the answer takes CHECK_NS.
 */
#define MAX_BATCHES 128
#define TRY_NS 1e9
#define CHECK_NS 2e9
/* How many checks are made if the host may move the cores, within CHECKS * CHECK_NS. */
#define CHECKS 10
/* The share of the bound that is kept in reserve for a worse placement than any check met. */
#define RESERVE (1.0 / 3)
/*
 * A high quantile is imprecise with fewer than ENOUGH_RUNS runs. To reach that many, a slow task
 * gets up to MAX_TIME_FACTOR times the usual time, as long as its estimate is within the bound.
 */
#define ENOUGH_RUNS 1000
#define MAX_TIME_FACTOR 10
/* Bisection ends when the ratio of the two injection rates is at most this. */
#define PRECISION 1.08
/* A failed check divides the rate by at least this. Each further failure squares the factor. */
#define FIRST_BACKOFF 1.1
/* The answer is called noisy if no rate up to this multiple of it seemed to break the bound. */
#define NOISY_RATIO 2

const char *const tolerance_names[] = { "none", "unproven", "some", "full" };

struct search_state {
	struct inject_ops *ops;
	const struct calibration *calibration;
	intensity_point_list *points;
	struct intensity_samples alone; /* the last try's runs without injection */
	double lowest_over; /* lowest rate whose estimated slowdown exceeded the bound */
	double lowest_broken; /* lowest rate that exceeded the bound significantly */
	/* The lowest rate that exceeded reduced_bound() significantly, and its slowdown. */
	double reserve_rate, reserve_slowdown;
	double rate_reduction; /* share of the safe rate given up for the reserve */
};

static void search_state_deinit(struct search_state *search)
{
	intensity_samples_deinit(&search->alone);
}

/*
 * Returns whether a try needs another batch. While bisecting, the runs are tested each time their
 * number has doubled. Every test is a chance of error, so a check is not tested until its time is
 * up.
 */
static bool needs_more_runs(struct search_state *search, enum stage stage,
			    struct intensity_samples *samples, double spent_ns)
{
	const struct inject_ops *ops = search->ops;
	size_t batches = samples->times_ns.count / ops->runs;
	double default_ns = stage == STAGE_CHECK ? CHECK_NS : TRY_NS;

	if (!inject_runs_suffice(samples->times_ns.count, ops->quantile))
		return true;
	if (batches >= MAX_BATCHES)
		return false;
	if (spent_ns < default_ns && (stage == STAGE_CHECK || batches & (batches - 1)))
		return true;

	struct estimate slowdown =
		intensity_samples_slowdown(samples, &search->alone, ops->quantile);

	if (slowdown.high <= ops->bound || slowdown.low > ops->bound)
		return false;
	return spent_ns < default_ns ||
	       (slowdown.value <= ops->bound && spent_ns < MAX_TIME_FACTOR * default_ns &&
		samples->times_ns.count < ENOUGH_RUNS);
}

static struct error *take_samples(struct search_state *search, enum stage stage,
				  struct intensity_samples *samples)
{
	struct inject_ops *ops = search->ops;
	double start_ns = ops->time_ns;

	if (ops->idle_cores)
		TRY(ops->idle_cores(ops));
	do {
		TRY(inject_measure(ops, (struct intensity_samples *[]){ samples, &search->alone },
				   2, ops->runs));
	} while (needs_more_runs(search, stage, samples, ops->time_ns - start_ns));
	return NULL;
}

static bool is_safe(const struct search_state *search, struct estimate slowdown)
{
	return slowdown.high <= search->ops->bound;
}

/* Returns the bound without its reserve. */
static double reduced_bound(const struct search_state *search)
{
	return (1 - RESERVE) * search->ops->bound;
}

static struct error *try_rate(struct search_state *search, enum stage stage, double rate,
			      struct estimate *slowdown)
{
	CLEANUP(intensity_samples_deinit)
	struct intensity_samples samples = { .intensity = calibration_intensity(search->calibration,
										rate) };

	inject_report_progress(search->ops, "%s an injection rate of %.3g%%",
			       stage == STAGE_CHECK ? "checking" : "trying", 100 * rate);
	intensity_samples_deinit(&search->alone);
	*slowdown = (struct estimate){ .high = INFINITY };

	struct error *error = take_samples(search, stage, &samples);

	if (!samples.rates.count || !search->alone.rates.count || (error && stage == STAGE_CHECK))
		return error;

	struct intensity_point point =
		intensity_point_of(stage, search->ops, &samples, &search->alone);

	vec_append(search->points, point);
	*slowdown = point.slowdown;
	if (point.slowdown.value > search->ops->bound)
		search->lowest_over = fmin(search->lowest_over, rate);
	if (point.slowdown.low > search->ops->bound)
		search->lowest_broken = fmin(search->lowest_broken, rate);
	/* Checks are left out here, since one that fails lowers the rate anyway. */
	if (stage == STAGE_SEARCH && point.slowdown.low > reduced_bound(search) &&
	    rate < search->reserve_rate) {
		search->reserve_rate = rate;
		search->reserve_slowdown = point.slowdown.value;
	}
	return error;
}

/* Bisects the rate geometrically. Sets @rate to the highest that was safe, or else to MIN_RATE. */
static struct error *bisect(struct search_state *search, double *rate)
{
	struct estimate slowdown;
	double high = 1;

	TRY(try_rate(search, STAGE_SEARCH, high, &slowdown));
	for (*rate = is_safe(search, slowdown) ? high : MIN_RATE; high / *rate > PRECISION;) {
		/* Stay near the upper end, where most answers lie. */
		double middle = fmax(sqrt(*rate * high), high / 4);

		TRY(try_rate(search, STAGE_SEARCH, middle, &slowdown));
		*(is_safe(search, slowdown) ? rate : &high) = middle;
	}
	return NULL;
}

/* Merges the last two points, which are passed checks of one intensity, by keeping the worse. */
static void keep_worse(intensity_point_list *points)
{
	struct intensity_point *newer = &points->at[--points->count], *older = newer - 1;

	if (newer->slowdown.value > older->slowdown.value)
		*older = *newer;
}

/*
 * Checks @rate on fresh runs, about @times times, and lowers it after each failure. Ends with a
 * rate that has passed a check, or at MIN_RATE.
 */
static struct error *check_rate(struct search_state *search, int times, double *rate,
				struct tolerance *tolerance)
{
	const struct inject_ops *ops = search->ops;
	double end_ns = ops->time_ns + times * CHECK_NS, backoff = FIRST_BACKOFF;

	for (; !tolerance->intensity || (times > 0 && ops->time_ns < end_ns); times--) {
		double intensity = calibration_intensity(search->calibration, *rate);
		struct estimate slowdown;

		TRY(try_rate(search, STAGE_CHECK, *rate, &slowdown));
		if (is_safe(search, slowdown)) {
			if (tolerance->intensity == intensity)
				keep_worse(search->points);
			tolerance->verdict = *rate < 1 ? TOLERANCE_SOME : TOLERANCE_FULL;
			tolerance->intensity = intensity;
			tolerance->noisy = search->lowest_over >
					   NOISY_RATIO * *rate / (1 - search->rate_reduction);
			backoff = FIRST_BACKOFF;
			continue;
		}
		*tolerance = (struct tolerance){ .verdict = search->lowest_broken <= MIN_RATE ?
								    TOLERANCE_NONE :
								    TOLERANCE_UNPROVEN };
		if (*rate <= MIN_RATE)
			break;

		/*
		 * The cause of the failure may be gone by the next check, so lower the rate at
		 * least in proportion to the excess.
		 */
		*rate = fmax(*rate / fmax(backoff, slowdown.low / ops->bound), MIN_RATE);
		backoff *= backoff;
	}
	return NULL;
}

/*
 * Checks @rate under several placements of the virtual cores, then lowers it until the worst
 * slowdown leaves the reserve free. Passing all checks is not enough: one placement in eleven is
 * worse than the worst of ten, and a placement seen during bisection may not recur in any check.
 */
static struct error *check_placements(struct search_state *search, double *rate,
				      struct tolerance *tolerance)
{
	TRY(check_rate(search, CHECKS, rate, tolerance));
	if (!tolerance->intensity || *rate <= MIN_RATE)
		return NULL;

	const struct intensity_point *worst = &search->points->at[search->points->count - 1];
	double worst_slowdown =
		fmax(worst->slowdown.high, search->reserve_slowdown * *rate / search->reserve_rate);

	if (worst_slowdown <= reduced_bound(search))
		return NULL;
	search->rate_reduction = 1 - reduced_bound(search) / worst_slowdown;
	*rate = fmax(*rate * (1 - search->rate_reduction), MIN_RATE);
	return check_rate(search, 1, rate, tolerance);
}

struct error *intensity_search(struct inject_ops *ops, const struct calibration *calibration,
			       intensity_point_list *points, struct tolerance *tolerance)
{
	CLEANUP(search_state_deinit)
	struct search_state search = { ops,
				       calibration,
				       points,
				       .lowest_over = 1,
				       .lowest_broken = 1,
				       .reserve_rate = INFINITY };
	double rate;

	*tolerance = (struct tolerance){ .verdict = TOLERANCE_UNPROVEN };

	struct error *error = bisect(&search, &rate);

	if (!error)
		error = ops->idle_cores ? check_placements(&search, &rate, tolerance) :
					  check_rate(&search, 1, &rate, tolerance);
	if (search.alone.rates.count)
		vec_append(points,
			   intensity_point_of(STAGE_ALONE, ops, &search.alone, &search.alone));
	return error;
}
