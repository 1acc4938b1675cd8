#include "commands/migrate/launch_trials.h"

#include <sys/param.h>

#include "plan/huge_promoter.h"
#include "plan/object_mover.h"
#include "stats/regression.h"
#include "stats/summary.h"

/*
 * Without --call, a launch also times the calls that follow within these limits. The first call
 * alone would overrate what happens only once, such as page faults.
 */
#define MAX_CALLS 100U
#define MAX_CALLS_NS (300 * NS_PER_MS)
/* A launch that does not count, as when a signal has stopped it, is made this often at most. */
#define MAX_TRIES 3

struct launch {
	struct launcher *launcher;
	const struct disturbance *disturbance; /* or NULL */
	struct trial trial;
	struct huge_promoter promoter;
	struct object_mover mover;
	call_list calls;
};

static void launch_deinit(struct launch *launch)
{
	huge_promoter_deinit(&launch->promoter);
	trial_deinit(&launch->trial);
	/* The next launch must not inherit the colored frames of this one. */
	pool_reset_allocator(launch->mover.pool, launch->mover.footprint.pages.count);
	pool_reset_allocator(launch->mover.rest, launch->mover.footprint.pages.count);
	object_mover_deinit(&launch->mover);
	vec_free(&launch->calls);
}

static struct error *reach_call(struct launch *launch, const struct treatment *treatment,
				struct plan *survey)
{
	struct session *session = &launch->launcher->experiment->session;
	const struct plan *plan = treatment->plan;
	struct run *run = &launch->trial.run;

	if (survey || (plan && plan->huge_page_bytes)) {
		launch->promoter = (struct huge_promoter){ run, .survey = survey, .plan = plan };
		huge_promoter_init(&launch->promoter, &session->target);
	}
	TRY(session_launch(session, run, session_extra_run_kind(session)));
	TRY(remote_check_allowed(&run->tracee, run->tid));
	if (!launch->launcher->launches)
		TRY(remote_measure_latency(&run->tracee, run->tid, &session->target.latency));
	if (launch->promoter.run)
		TRY(huge_promoter_add_variables(&launch->promoter));
	if (!plan || plan->huge_page_bytes)
		return calls_reach(run, NULL);
	launch->mover = (struct object_mover){ plan, launch->launcher->method,
					       .pool = treatment->pool, .rest = treatment->rest };
	return object_mover_place(&launch->mover, &launch->trial);
}

static struct error *make_call(struct launch *launch)
{
	if (launch->disturbance)
		launch->disturbance->before_call(launch->disturbance->context);
	run_renew_deadline(&launch->trial.run);
	return calls_make(&launch->trial.run, &launch->calls);
}

/* Times the calls that the user has named, and then others up to @max calls or until @limit_ns. */
static struct error *time_calls(struct launch *launch, uint64_t max, uint64_t limit_ns)
{
	struct run *run = &launch->trial.run;
	uint64_t start_ns = clock_now_ns();
	struct error *error = NULL;

	TRY(make_call(launch));
	while (run->calls < run_last_call(run))
		TRY(run_to_entry(run, NULL) ?: make_call(launch));
	while (!error && launch->calls.count < max && clock_now_ns() - start_ns < limit_ns) {
		run->tracee.deadline_ns = clock_now_ns() + MAX_CALLS_NS;
		error = run_to_entry(run, NULL) ?: make_call(launch);
	}
	/* The program may end, wait or have an effect after any of those others. */
	error_free(error);
	return signals_check();
}

/* Returns how many calls a launch may time. All launches time as many as the first. */
static uint64_t max_calls(const struct launcher *launcher)
{
	const struct session *session = &launcher->experiment->session;

	if (launcher->calls)
		return launcher->calls;
	/* --restart exec allows effects only up to the measured call. */
	if (session->target.spec.call_given || session_extra_run_kind(session) != RUN_EXTRA)
		return 1;
	return MAX_CALLS;
}

static struct error *try_launch(struct launcher *launcher, const struct treatment *treatment,
				struct plan *survey, double *ns)
{
	struct session *session = &launcher->experiment->session;
	CLEANUP(launch_deinit) struct launch launch = { .launcher = launcher };
	uint64_t start_ns = clock_now_ns(), limit_ns = launcher->calls ? UINT64_MAX : MAX_CALLS_NS;

	if (launcher->interference)
		launch.disturbance =
			interference_for_trial(launcher->interference, treatment->load);

	struct error *error = reach_call(&launch, treatment, survey);

	if (!error)
		error = time_calls(&launch, max_calls(launcher), limit_ns);
	TRY(experiment_end_disturbance(launch.disturbance, error));
	session->threaded |= launch.trial.run.tracee.threaded;
	launcher->calls = launcher->calls ?: launch.calls.count;
	launcher->launches++;
	launcher->launch_ns = (double)(clock_now_ns() - start_ns);
	*ns = survey ? 0 : launch.promoter.call_overhead_ns;
	vec_each(call, &launch.calls)
		*ns += target_elapsed_ns(&session->target, call);
	*ns /= (double)launch.calls.count;
	return NULL;
}

/* Takes the place of a launch in a running process: applies the plan there, and times some calls.
 */
static struct error *time_period(struct launcher *launcher, const struct treatment *treatment,
				 struct plan *survey, double *ns)
{
	struct experiment *experiment = launcher->experiment;
	struct live_promoter *promoter = &launcher->live_promoter;
	uint64_t start_ns = clock_now_ns();
	series times AUTO_VEC = { 0 };

	if (survey) {
		TRY(live_promoter_init(promoter, &experiment->session.live_trials.pacer,
				       survey->huge_page_bytes));
		live_promoter_list(promoter, &survey->objects);
	}
	TRY(live_promoter_try(promoter, treatment->plan));
	for (uint64_t end_ns = clock_now_ns() + MAX_CALLS_NS;
	     times.count < (launcher->calls ?: MAX_CALLS) &&
	     (launcher->calls || !times.count || clock_now_ns() < end_ns);) {
		struct selection selection = { 0 };
		struct outcome outcome;

		if (launcher->interference)
			selection.disturbance =
				interference_for_trial(launcher->interference, treatment->load);
		TRY(experiment_trial(experiment, &selection, &outcome));
		vec_push(&times, outcome.ns);
	}
	launcher->calls = times.count;
	launcher->launches++;
	launcher->launch_ns = fmax(launcher->launch_ns, (double)(clock_now_ns() - start_ns));
	*ns = summary_median(times.at, times.count);
	return NULL;
}

static struct error *time_launch(struct launcher *launcher, const struct treatment *treatment,
				 struct plan *survey, double *ns)
{
	struct session *session = &launcher->experiment->session;

	if (session->target.spec.pid)
		return time_period(launcher, treatment, survey, ns);

	struct error *error = try_launch(launcher, treatment, survey, ns);

	for (int tries = 1; error && error->cause == CAUSE_AGAIN && tries < MAX_TRIES; tries++) {
		error_free(error);
		error = try_launch(launcher, treatment, survey, ns);
	}
	return error ? session->restart->recover(session, error) : NULL;
}

struct error *launcher_start(struct launcher *launcher, const struct treatment *plain,
			     struct plan *survey, double *ns)
{
	launcher->random = (struct random){ launcher->experiment->spec.seed };
	if (!launcher->experiment->spec.target.pid)
		TRY(session_use_plain_launches(&launcher->experiment->session));
	return time_launch(launcher, plain, survey, ns);
}

size_t launcher_plan_pairs(const struct launcher *launcher, double budget_ns, size_t min,
			   size_t max)
{
	const struct experiment *experiment = launcher->experiment;
	double pair_ns = 2 * launcher->launch_ns;
	double pairs = (double)experiment->spec.samples ?:
			       fmax(fmin(budget_ns / pair_ns, (double)max), (double)min);

	/* Each step leaves half of the time to those after it. */
	if (experiment->deadline_ns)
		pairs = fmin(pairs,
			     fmax(((double)experiment->deadline_ns - (double)clock_now_ns()) / 2 /
					  pair_ns,
				  (double)min));
	return (size_t)pairs;
}

struct error *launcher_run_pair(struct launcher *launcher, const struct treatment *first,
				const struct treatment *second, struct paired_times *times)
{
	uint64_t deadline_ns = launcher->experiment->deadline_ns,
		 start = random_below(&launcher->random, 2);
	double ns[2] = { 0 };

	for (uint64_t i = 0; i < 2; i++) {
		if (deadline_ns && clock_now_ns() > deadline_ns)
			return error_because(CAUSE_TIME_LIMIT,
					     error_new(STATUS_FAILED, "give a longer --time-limit",
						       "the time limit has passed"));
		TRY(time_launch(launcher, i ^ start ? second : first, NULL, &ns[i ^ start]));
	}
	vec_push(&times->first, ns[0]);
	vec_push(&times->second, ns[1]);
	return NULL;
}

struct estimate paired_times_ratio(const struct paired_times *times)
{
	CLEANUP(regression_deinit) struct regression fit = { 0 };
	regression_rows rows AUTO_VEC = { 0 };

	for (size_t i = 0; i < times->first.count; i++)
		vec_push(&rows, { 1 }, log(times->first.at[i] / times->second.at[i]));
	regression_fit(&fit, &rows, 1);
	return estimate_exp(regression_coefficient(&fit, 0));
}

void paired_times_deinit(struct paired_times *times)
{
	vec_free(&times->first);
	vec_free(&times->second);
}
