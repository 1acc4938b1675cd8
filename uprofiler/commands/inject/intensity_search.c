#include "commands/inject/intensity_search.h"

#include <math.h>

#include "util/text.h"

/* A try takes batches of the plant's runs, until it is sure or has had this many or this long. */
#define MAX_BATCHES 128
#define TRY_NS 1e9
#define CHECK_NS 2e9
/* On a machine with several states, and as far as they fit the time of so many usual ones. */
#define CHECKS 10
/* The share of the bound that is kept there for a state worse than any that the checks met. */
#define RESERVE (1.0 / 3)
/* With fewer runs, a tail is vague. A slow task gets so many times as long, while it looks safe. */
#define ENOUGH_RUNS 1000
#define TIMEOUT 10
/* The ratio of two injection rates that are no longer told apart. */
#define PRECISION 1.08
#define FIRST_RETREAT 1.1
#define BLUR 2

const char *const tolerance_names[] = { "none", "unproven", "some", "full" };

struct quest {
	struct inject_ops *ops;
	const struct calibration *calibration;
	intensity_point_list *intensity_points;
	struct intensity_samples alone; /* of the last try */
	double over,
		broken; /* the least rates that seemed to break the bound, and that surely did */
	double alarm_rate, alarm_slowdown; /* the least rate that surely reached into the reserve */
	double reserve; /* the share of a safe rate that was given up */
};

static void quest_deinit(struct quest *quest)
{
	intensity_samples_deinit(&quest->alone);
}

/*
 * A search looks at the runs whenever they have doubled. Each look is a chance to be wrong, so a
 * check first takes its whole time.
 */
static bool goes_on(struct quest *quest, enum stage stage, struct intensity_samples *samples,
		    double spent_ns)
{
	const struct inject_ops *ops = quest->ops;
	size_t batches = samples->times_ns.count / ops->runs;
	double default_ns = stage == STAGE_CHECK ? CHECK_NS : TRY_NS;

	if (!inject_runs_suffice(samples->times_ns.count, ops->quantile))
		return true;
	if (batches >= MAX_BATCHES)
		return false;
	if (spent_ns < default_ns && (stage == STAGE_CHECK || batches & (batches - 1)))
		return true;

	struct estimate slowdown =
		intensity_samples_slowdown(samples, &quest->alone, ops->quantile);

	if (slowdown.high <= ops->bound || slowdown.low > ops->bound)
		return false;
	return spent_ns < default_ns ||
	       (slowdown.value <= ops->bound && spent_ns < TIMEOUT * default_ns &&
		samples->times_ns.count < ENOUGH_RUNS);
}

static struct error *sample(struct quest *quest, enum stage stage,
			    struct intensity_samples *samples)
{
	struct inject_ops *ops = quest->ops;
	double start_ns = ops->time_ns;

	if (ops->shake)
		TRY(ops->shake(ops));
	do {
		TRY(inject_measure(ops, (struct intensity_samples *[]){ samples, &quest->alone }, 2,
				   ops->runs));
	} while (goes_on(quest, stage, samples, ops->time_ns - start_ns));
	return NULL;
}

static bool is_safe(const struct quest *quest, struct estimate slowdown)
{
	return slowdown.high <= quest->ops->bound;
}

static double unreserved(const struct quest *quest)
{
	return (1 - RESERVE) * quest->ops->bound;
}

static struct error *try_rate(struct quest *quest, enum stage stage, double rate,
			      struct estimate *slowdown)
{
	CLEANUP(intensity_samples_deinit)
	struct intensity_samples samples = { .intensity = calibration_intensity(quest->calibration,
										rate) };

	inject_report_progress(quest->ops, "%s an injection rate of %.3g%%",
			       stage == STAGE_CHECK ? "checking" : "trying", 100 * rate);
	intensity_samples_deinit(&quest->alone);
	*slowdown = (struct estimate){ .high = INFINITY };

	struct error *error = sample(quest, stage, &samples);

	if (!samples.rates.count || !quest->alone.rates.count || (error && stage == STAGE_CHECK))
		return error;

	struct intensity_point point =
		intensity_point_of(stage, quest->ops, &samples, &quest->alone);

	vec_append(quest->intensity_points, point);
	*slowdown = point.slowdown;
	if (point.slowdown.value > quest->ops->bound)
		quest->over = fmin(quest->over, rate);
	if (point.slowdown.low > quest->ops->bound)
		quest->broken = fmin(quest->broken, rate);
	/* A check that fails lowers the rate by itself. */
	if (stage == STAGE_SEARCH && point.slowdown.low > unreserved(quest) &&
	    rate < quest->alarm_rate) {
		quest->alarm_rate = rate;
		quest->alarm_slowdown = point.slowdown.value;
	}
	return error;
}

/* Leaves @rate at the highest that was safe, or at the least of all. */
static struct error *bisect(struct quest *quest, double *rate)
{
	struct estimate slowdown;
	double high = 1;

	TRY(try_rate(quest, STAGE_SEARCH, high, &slowdown));
	for (*rate = is_safe(quest, slowdown) ? high : MIN_RATE; high / *rate > PRECISION;) {
		/* Towards the upper end, where most answers lie. */
		double middle = fmax(sqrt(*rate * high), high / 4);

		TRY(try_rate(quest, STAGE_SEARCH, middle, &slowdown));
		*(is_safe(quest, slowdown) ? rate : &high) = middle;
	}
	return NULL;
}

/* Of two checks in a row that one intensity passed, the worse stands for both. */
static void keep_worse(intensity_point_list *intensity_points)
{
	struct intensity_point *newer = &intensity_points->at[--intensity_points->count],
			       *older = newer - 1;

	if (newer->slowdown.value > older->slowdown.value)
		*older = *newer;
}

/* Lowers @rate whenever it fails a check. Ends with one that it passes, or at the least rate. */
static struct error *check(struct quest *quest, int times, double *rate,
			   struct tolerance *tolerance)
{
	const struct inject_ops *ops = quest->ops;
	double end_ns = ops->time_ns + times * CHECK_NS, retreat = FIRST_RETREAT;

	for (; !tolerance->intensity || (times > 0 && ops->time_ns < end_ns); times--) {
		double intensity = calibration_intensity(quest->calibration, *rate);
		struct estimate slowdown;

		TRY(try_rate(quest, STAGE_CHECK, *rate, &slowdown));
		if (is_safe(quest, slowdown)) {
			if (tolerance->intensity == intensity)
				keep_worse(quest->intensity_points);
			tolerance->verdict = *rate < 1 ? TOLERANCE_SOME : TOLERANCE_FULL;
			tolerance->intensity = intensity;
			tolerance->blurred = quest->over > BLUR * *rate / (1 - quest->reserve);
			retreat = FIRST_RETREAT;
			continue;
		}
		*tolerance = (struct tolerance){ .verdict = quest->broken <= MIN_RATE ?
								    TOLERANCE_NONE :
								    TOLERANCE_UNPROVEN };
		if (*rate <= MIN_RATE)
			break;

		/* By the next check, what broke the bound may be over. So go back by as much. */
		*rate = fmax(*rate / fmax(retreat, slowdown.low / ops->bound), MIN_RATE);
		retreat *= retreat;
	}
	return NULL;
}

/*
 * Passing all checks is not enough: one state in eleven is worse than the worst of ten, and a state
 * that the search has met may stay away for all of them.
 */
static struct error *check_states(struct quest *quest, double *rate, struct tolerance *tolerance)
{
	TRY(check(quest, CHECKS, rate, tolerance));
	if (!tolerance->intensity || *rate <= MIN_RATE)
		return NULL;

	const struct intensity_point *worst =
		&quest->intensity_points->at[quest->intensity_points->count - 1];
	double at_rate =
		fmax(worst->slowdown.high, quest->alarm_slowdown * *rate / quest->alarm_rate);

	if (at_rate <= unreserved(quest))
		return NULL;
	quest->reserve = 1 - unreserved(quest) / at_rate;
	*rate = fmax(*rate * (1 - quest->reserve), MIN_RATE);
	return check(quest, 1, rate, tolerance);
}

struct error *intensity_search(struct inject_ops *ops, const struct calibration *calibration,
			       intensity_point_list *intensity_points, struct tolerance *tolerance)
{
	CLEANUP(quest_deinit)
	struct quest quest = { ops,	  calibration, intensity_points,
			       .over = 1, .broken = 1, .alarm_rate = INFINITY };
	double rate;

	*tolerance = (struct tolerance){ .verdict = TOLERANCE_UNPROVEN };

	struct error *error = bisect(&quest, &rate);

	if (!error)
		error = ops->shake ? check_states(&quest, &rate, tolerance) :
				     check(&quest, 1, &rate, tolerance);
	if (quest.alone.rates.count)
		vec_append(intensity_points,
			   intensity_point_of(STAGE_ALONE, ops, &quest.alone, &quest.alone));
	return error;
}
