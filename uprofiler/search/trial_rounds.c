#include "search/trial_rounds.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"
#include "util/clock.h"

#define SUBJECTS_PER_CONTROL 4
#define MIN_CONTROLS_PER_ROUND 8U
/* A trial's reference is the median of this many controls on each side of it. */
#define NEIGHBORS 3U

/* By default, an adaptive run has as many rounds as fit in the budget, within these limits. */
#define MIN_ROUNDS 9U
#define MAX_ROUNDS 50U
#define ADAPTIVE_BUDGET_NS (7.0 * NS_PER_S)

/* How often one disturbed trial is repeated before it is kept anyway. */
#define MAX_REPEATS 3
/* A warning is given if a larger fraction of the trials was disturbed, or disturbed and kept. */
#define MAX_DISTURBED 0.4
#define MAX_KEPT_DISTURBED 0.1

void sampler_deinit(struct sampler *sampler)
{
	vec_free(&sampler->log);
	vec_free(&sampler->readings);
}

/* The state of one call of sampler_run(). */
struct batch {
	struct sampler *sampler;
	const char *stage;
	uint64_t start_ns;
	uint64_t done, per_round;
	uint64_t rounds;
	bool adaptive;
};

static double ns_per_trial(const struct batch *batch)
{
	return (double)(clock_now_ns() - batch->start_ns) / (double)batch->done;
}

static uint64_t min_rounds(const struct sampler *sampler)
{
	return sampler->min_rounds ?: MIN_ROUNDS;
}

/*
 * Returns how many rounds to run. This depends on their cost alone, and so cannot bias the result.
 */
static uint64_t planned_rounds(const struct batch *batch)
{
	if (!batch->adaptive)
		return batch->rounds;

	double affordable = ADAPTIVE_BUDGET_NS / (ns_per_trial(batch) * (double)batch->per_round);

	return MAX(min_rounds(batch->sampler),
		   (uint64_t)fmin(affordable, (double)(batch->sampler->max_rounds ?: MAX_ROUNDS)));
}

double sampler_left_ns(const struct sampler *sampler)
{
	return sampler->deadline_ns ?
		       fmax((double)sampler->deadline_ns - (double)clock_now_ns(), 0) :
		       INFINITY;
}

static void report(const struct batch *batch)
{
	const struct sampler *sampler = batch->sampler;
	uint64_t total = MAX(planned_rounds(batch) * batch->per_round, batch->done);
	double left_ns = (double)(total - batch->done) * ns_per_trial(batch);

	if (sampler->progress.report)
		sampler->progress.report(sampler->progress.context, batch->stage, batch->done,
					 total, fmin(left_ns, sampler_left_ns(sampler)));
}

/*
 * Whether there is enough to report, so that the time limit may end the run. That takes a control
 * and a subject or, without controls, one whole round.
 */
static bool can_stop_early(const struct batch *batch)
{
	return batch->sampler->without_controls ?
		       batch->done >= batch->per_round :
		       batch->sampler->log.count > SUBJECTS_PER_CONTROL + 1;
}

/* Runs and logs one trial of @subject, and repeats it if it was disturbed. */
static struct error *measure(struct batch *batch, uint32_t subject)
{
	struct sampler *sampler = batch->sampler;
	struct outcome outcome;

	if (sampler->deadline_ns && clock_now_ns() > sampler->deadline_ns && can_stop_early(batch))
		sampler->out_of_time = true;
	if (sampler->out_of_time)
		return NULL;

	/* Repeats are limited to about half of all trials, in case the machine is always busy. */
	for (int repeats = 0;; repeats++) {
		struct error *error = sampler->trial(sampler->context, subject, &outcome);

		if (error && error->cause == CAUSE_TIME_LIMIT && can_stop_early(batch)) {
			error_free(error);
			sampler->out_of_time = true;
			return NULL;
		}
		TRY(error);
		sampler->trials++;
		if (!outcome.disturbed || repeats == MAX_REPEATS ||
		    2 * sampler->repeats > sampler->trials + 100)
			break;
		sampler->repeats++;
	}
	sampler->kept_disturbed += outcome.disturbed;
	vec_push(&sampler->log, subject, fmax(round(outcome.ns), 1));
	for (size_t i = 0; i < sampler->readings_per_trial; i++)
		vec_push(&sampler->readings, outcome.readings[i]);
	batch->done++;
	report(batch);
	return NULL;
}

/*
 * Runs one round. The shuffled subjects are divided into blocks, each with one control. The control
 * has a random position, so that it cannot fall into step with a periodic disturbance.
 */
static struct error *run_round(struct batch *batch, uint32_t *subjects, size_t count)
{
	struct random *random = &batch->sampler->random;
	size_t blocks = batch->per_round - count;

	random_shuffle(random, subjects, count);
	for (size_t i = 0; !blocks && i < count; i++)
		TRY(measure(batch, subjects[i]));
	for (size_t block = 0; block < blocks; block++) {
		size_t first = block * count / blocks, end = (block + 1) * count / blocks;
		size_t control = first + random_below(random, end - first + 1);

		for (size_t i = first; i <= end; i++) {
			if (i == control)
				TRY(measure(batch, SUBJECT_CONTROL));
			if (i < end)
				TRY(measure(batch, subjects[i]));
		}
	}
	return NULL;
}

struct error *sampler_run(struct sampler *sampler, const char *stage, const uint32_t *subjects,
			  size_t count, uint64_t *rounds)
{
	size_t controls = sampler->without_controls ?
				  0 :
				  MAX(howmany(count, SUBJECTS_PER_CONTROL),
				      sampler->min_controls ?: MIN_CONTROLS_PER_ROUND);
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));
	struct batch batch = { sampler,		  stage,
			       clock_now_ns(),	  .per_round = count + controls,
			       .rounds = *rounds, .adaptive = !*rounds };

	memcpy(order, subjects, count * sizeof(*order));
	*rounds = 0;
	do {
		TRY(run_round(&batch, order, count));
		*rounds += !sampler->out_of_time;
	} while (!sampler->out_of_time && *rounds < planned_rounds(&batch));

	/* The result is complete if the deadline only cut off optional rounds. */
	if (batch.adaptive && *rounds >= min_rounds(sampler))
		sampler->out_of_time = false;
	return NULL;
}

void sampler_forget(struct sampler *sampler, size_t count)
{
	sampler->log.count -= count;
	memmove(sampler->log.at, sampler->log.at + count,
		sampler->log.count * sizeof(*sampler->log.at));
}

/*
 * Returns the median of the controls around index @next. The @skip controls from @next on are left
 * out, so that a control is not its own reference.
 */
static double reference_ns(const double *controls, size_t count, size_t next, size_t skip)
{
	double near[2 * NEIGHBORS];
	size_t found = 0;

	for (size_t i = next - MIN(next, NEIGHBORS); i < next; i++)
		near[found++] = controls[i];
	for (size_t i = next + skip; i < MIN(next + skip + NEIGHBORS, count); i++)
		near[found++] = controls[i];
	return found ? summary_median(near, found) : controls[next];
}

/* A reading index that selects the trial's time. */
#define READING_TIME SIZE_MAX

static double value_at(const struct sampler *sampler, size_t entry, size_t reading)
{
	return reading == READING_TIME ?
		       sampler->log.at[entry].ns :
		       sampler->readings.at[entry * sampler->readings_per_trial + reading];
}

void sampler_collect_reading(const struct sampler *sampler, size_t reading, sample_list *subjects,
			     sample_list *controls)
{
	VEC(double) values AUTO_VEC = { 0 };
	size_t next = 0;

	for (size_t i = 0; i < sampler->log.count; i++) {
		if (sampler->log.at[i].subject == SUBJECT_CONTROL)
			vec_push(&values, value_at(sampler, i, reading));
	}
	for (size_t i = 0; values.count && i < sampler->log.count; i++) {
		bool is_control = sampler->log.at[i].subject == SUBJECT_CONTROL;
		sample_list *list = is_control ? controls : &subjects[sampler->log.at[i].subject];
		double reference = reference_ns(values.at, values.count, next, is_control);

		/* Times are saved in whole nanoseconds, and --append must read back the same. */
		vec_push(list, value_at(sampler, i, reading),
			 reading == READING_TIME ? round(reference) : reference);
		next += is_control;
	}
}

void sampler_collect(const struct sampler *sampler, sample_list *subjects, sample_list *controls)
{
	sampler_collect_reading(sampler, READING_TIME, subjects, controls);
}

void sampler_warn(const struct sampler *sampler, const sample_list *controls, bool too_scattered,
		  warning_list *warnings)
{
	const char *hint =
		"stop other work, choose an idle core with --cpu, or take more samples with -n";
	double trials = (double)sampler->trials, kept = (double)sampler->kept_disturbed;
	double disturbed = ((double)sampler->repeats + kept) / trials;

	if (disturbed > MAX_DISTURBED || kept / trials > MAX_KEPT_DISTURBED)
		warning_add(warnings, "noisy", hint,
			    "other work disturbed %.0f%% of the trials, so the result is uncertain",
			    100 * disturbed);
	else if (too_scattered)
		warning_add(warnings, "noisy", hint,
			    "identical trials differ by %.1f%%, so the measured differences are "
			    "uncertain",
			    100 * compare_noise(controls));
}
