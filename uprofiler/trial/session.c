#include "trial/session.h"

#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "target/finish.h"
#include "target/nonlocal_exit.h"
#include "trial/access_sampler.h"
#include "util/clock.h"
#include "util/text.h"

/* Up to this many system calls, watching them in every trial costs next to nothing. */
#define FEW_SYSCALLS 4
/* After so many trials that could not be rewound, their pages are no longer saved. */
#define MAX_UNKEPT 8
#define TRIALS_PER_RARE_EFFECT 4
#define LONG_CALL_NS (100.0 * NS_PER_MS)
#define MIN_USEFUL_CALLS 100
/* Timing the later calls only feeds a warning, so it must stay cheap beside the measurement. */
#define LATER_CALLS 2000
#define LATER_MIN_CALLS 2
#define LATER_STEPS 5000
#define LATER_SHARE 50
#define LATER_GAP_NS (200 * NS_PER_MS)
#define LATER_CALL_NS (2 * NS_PER_S)
#define MIN_STOPS 1000U
#define MAX_STOPS 16000U
#define MAX_SIGHTING_CALLS 40
#define SIGHTING_NS (10 * NS_PER_S)

typedef struct error *trial_body(struct trial *trial, void *context);

struct error *session_init(struct session *session, const struct target_spec *spec)
{
	session->call = spec->call;
	session->start_ns = clock_now_ns();
	session->restart = spec->restart ?: restart_default();
	session->discovery.footprint = &session->footprint;
	TRY(target_init(&session->target, spec));

	struct meters *meters = &session->meters;

	phases_init(&meters->phases, spec->phases);
	TRY(perf_counters_init(&meters->events, spec->events));
	while (meters->readings.count <= meters->events.list.count + meters->phases.list.count)
		vec_push(&meters->readings, 0);
	return NULL;
}

void session_end_trials(struct session *session)
{
	trial_deinit(&session->kept);
	signals_defer_suspension(false);
}

void session_deinit(struct session *session)
{
	session_end_trials(session);
	if (session->restart && session->restart->stop)
		session->restart->stop(session);
	/* If no run has counted, the files that the program inherits are left as they were. */
	bool has_run = session->has_run || session->original.tracee.is_real;

	if (session->original.tracee.is_real)
		session->target.spec.warn(
			"this was the program's real run, so its effects have happened",
			"check that before you run it again");
	run_deinit(&session->original);
	if (has_run)
		streams_end_real_run(&session->target.streams, session->target.program.signals);
	else
		descriptors_rewind(&session->target.inherited);
	/* After a failure, the last run's output may say what went wrong. */
	if (!signals_interrupted())
		streams_release(&session->target.streams);
	target_deinit(&session->target);
	alloc_tracker_deinit(&session->tracker);
	perf_counters_deinit(&session->meters.events);
	phases_deinit(&session->meters.phases);
	vec_free(&session->meters.readings);
	vec_free(&session->calls);
	vec_free(&session->footprint.pages);
	free(session->restart_reason);
	free(session->restart_obstacle);
	free(session->survey_end);
}

enum run_kind session_extra_kind(const struct session *session)
{
	const struct restart_ops *chosen = session->target.spec.restart;

	return chosen && chosen->repeats_effects && !session->goes_past_call ? RUN_PLAIN :
									       RUN_EXTRA;
}

struct error *session_launch(struct session *session, struct run *run, enum run_kind kind)
{
	struct target *target = &session->target;

	return start_run(run, target, kind, target->spec.show_output ? OUTPUT_HOLD : OUTPUT_DISCARD,
			 session->call);
}

static struct error *survey(struct session *session, enum run_kind kind, size_t max)
{
	CLEANUP(run_deinit) struct run run = { 0 };
	struct target *target = &session->target;

	TRY(session_launch(session, &run, kind));
	if (!remote_is_filtered(&run.tracee, run.tid))
		TRY(remote_measure_latency(&run.tracee, run.tid, &target->latency));

	struct error *error = calls_survey(&run, &session->calls, max);

	if (!error && run.tracee.sandbox && run.tracee.sandbox->diverged && run.end.value)
		return error_because(CAUSE_EFFECT,
				     error_new(STATUS_FAILED, NULL,
					       "the program fails, with its effects held back,"));
	if (!error)
		return target->spec.then_kill || run.tracee.sandbox ? NULL : finish_run(&run);
	/* Under --then kill the program may never end, and the calls before the timeout count. */
	if (error->cause != CAUSE_TIMEOUT || !target->spec.then_kill || !session->calls.count)
		return error;
	error_free(error);
	return NULL;
}

struct error *session_survey(struct session *session, size_t max)
{
	session->has_run = true;
	return survey(session, RUN_REAL, max);
}

static struct error *choose_longest_call(struct session *session)
{
	struct error *error = survey(session, session_extra_kind(session), SIZE_MAX);
	bool has_effect = error && error->cause == CAUSE_EFFECT;

	if (has_effect && !session->calls.count)
		return error_hint(
			error_reword(error, "finding the longest call takes an extra run, but %s",
				     error->message),
			"--list-calls times the calls in one run; then give --call N");
	/* A crash after the calls is reported at the end, when the result has been saved. */
	if (error && !has_effect && (error->cause != CAUSE_CRASHED || !session->calls.count))
		return error;
	session->survey_end = has_effect ?
				      xasprintf("%s after %s", error->message,
						text_count(session->calls.count, "call").text) :
				      NULL;
	error_free(error);
	session->call = calls_longest(&session->target, &session->calls);
	return NULL;
}

/* A first sample needs a dozen calls, so only long calls can take bbprof far past its limit. */
static struct error *check_time_limit(const struct session *session)
{
	double call_ns = session->discovery.call_ns;

	if (!session->deadline_ns || call_ns < LONG_CALL_NS ||
	    clock_now_ns() < session->deadline_ns)
		return NULL;
	return error_because(
		CAUSE_TIME_LIMIT,
		error_hint(error_new(STATUS_FAILED, NULL,
				     "the time limit ended before any page was measured, since one "
				     "call takes %s",
				     text_duration(call_ns).text),
			   "give --time-limit %.0fs or more, or a smaller input",
			   ceil(MIN_USEFUL_CALLS * call_ns / NS_PER_S)));
}

static struct error *begin_trial(struct session *session, struct trial *trial)
{
	const struct discovery *discovery = &session->discovery;
	/* A process is rewound only if all of its system calls have been seen. */
	bool watches_all = !session->trials || discovery->changes_layout ||
			   discovery->syscalls <= FEW_SYSCALLS;
	struct run *run = &trial->run;

	*trial = (struct trial){ .footprint = &session->footprint };
	TRY(check_time_limit(session));
	TRY(session->restart->begin_trial(session, trial, watches_all));

	/* The program may have moved itself, perhaps to the evictor's core. */
	cpus_pin(run->tid, session->target.scheduling.cpus.target);
	prlimit(run->tid, RLIMIT_CORE, &(struct rlimit){ 0, 0 }, NULL);
	run->tracee.watch_syscalls =
		discovery->changes_layout || (watches_all && session->restart->rewinds);
	run->steps_left = session->reentry == REENTRY_UNSEEN ? 0 : RUN_NO_LIMIT;
	TRY(nonlocal_exit_watch(run));
	return session->reentry == REENTRY_OWN_CALLER ? run_use_own_caller(run) : NULL;
}

/* Changes the way that trials are made, if another way may avoid @error, and then consumes it. */
static struct error *recover(struct session *session, struct error *error)
{
	bool went_wrong = error->cause == CAUSE_CRASHED || error->cause == CAUSE_EXITED ||
			  error->cause == CAUSE_NOT_ISOLATED || error->cause == CAUSE_EFFECT;
	/* An effect that few calls have only costs those trials. */
	bool is_rare = error->cause == CAUSE_EFFECT &&
		       session->trials > TRIALS_PER_RARE_EFFECT * session->trials_with_effect++;

	if (error->cause == CAUSE_REENTERED)
		session->reentry =
			session->target.spec.more_calls ? REENTRY_STEP_OVER : REENTRY_OWN_CALLER;
	else if (went_wrong && !is_rare && session->reentry == REENTRY_OWN_CALLER)
		session->reentry = REENTRY_STEP_OVER; /* some runtimes inspect return addresses */
	else if (error->cause != CAUSE_AGAIN && !is_rare)
		return session->restart->recover(session, error);
	error_free(error);
	return NULL;
}

static struct error *with_trial(struct session *session, trial_body *body, void *context)
{
	for (;;) {
		struct trial trial;
		struct error *error = begin_trial(session, &trial);

		if (!error)
			error = body(&trial, context);
		session->threaded |= trial.run.tracee.threaded;
		session->fd_to_reopen = trial.run.tracee.fd_to_reopen;
		session->trials += !error;
		trial_deinit(&trial);
		if (!error)
			return NULL;
		TRY(recover(session, error));
	}
}

static struct error *find_present(struct trial *trial, void *discovery)
{
	struct run *run = &trial->run;

	TRY(discover_present(trial, discovery));
	return remote_measure_latency(&run->tracee, run->tid, &run->target->latency);
}

static struct error *find_referenced(struct trial *trial, void *discovery)
{
	return discover_referenced(trial, discovery);
}

static struct error *count_allocations(struct trial *trial, void *tracker)
{
	TRY(alloc_tracker_enter(tracker, &trial->run));

	struct error *error = trial_call(trial, NULL);

	if (!alloc_tracker_owns_failure(tracker, error))
		return error ?: alloc_tracker_leave(tracker);
	error_free(error);
	return NULL;
}

struct error *session_start(struct session *session)
{
	if (session->call == CALL_LONGEST)
		TRY(choose_longest_call(session));

	struct error *error = session->restart->start ? session->restart->start(session) : NULL;

	if (error)
		TRY(session->restart->recover(session, error));
	TRY(with_trial(session, find_present, &session->discovery));
	session->target.always_returns = !session->target.escaped;
	while (!discover_is_done(&session->discovery))
		TRY(with_trial(session, find_referenced, &session->discovery));
	return session->target.spec.names_allocations ?
		       with_trial(session, count_allocations, &session->tracker) :
		       NULL;
}

static struct error *sight_call(struct session *session, const struct access_sampler_spec *plan,
				uint32_t *counts, uint64_t *stops)
{
	CLEANUP(trial_deinit) struct trial trial;

	TRY(begin_trial(session, &trial));
	return access_sampler_count(&trial, plan, counts, stops);
}

struct error *session_sample_accesses(struct session *session, uint64_t deadline_ns,
				      uint32_t *counts)
{
	uint64_t now_ns = clock_now_ns(), stops = 0;
	struct access_sampler_spec plan = {
		MIN(MAX(session->footprint.pages.count / 16, MIN_STOPS), MAX_STOPS),
		session->discovery.call_ns,
		now_ns + MIN(SIGHTING_NS + 4 * (uint64_t)session->discovery.call_ns,
			     deadline_ns ? (MAX(deadline_ns, now_ns) - now_ns) / 5 : UINT64_MAX),
	};
	struct error *error = NULL;

	/* A short call has room for few stops. */
	for (int calls = 0; !error && calls < MAX_SIGHTING_CALLS && stops < plan.stops &&
			    clock_now_ns() < plan.deadline_ns;
	     calls++)
		error = sight_call(session, &plan, counts, &stops);
	/* The search can do without, and its own trials will show any failure that is the
	 * program's. */
	error_free(error);
	return signals_check();
}

static struct error *time_later_calls(struct session *session, struct trial *trial)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t end_ns = now_ns + MAX(LATER_GAP_NS, (now_ns - session->start_ns) / LATER_SHARE);
	struct run *run = &trial->run;

	/* Only trial_call() guards a snapshot's shared memory. */
	if (trial->snapshot && trial->snapshot->fences.count)
		return NULL;
	run->steps_left = LATER_STEPS;
	for (int calls = 0; calls < LATER_CALLS; calls++) {
		run->tracee.deadline_ns = clock_now_ns() + LATER_CALL_NS;

		struct error *error = calls_make(run, &session->calls);

		/* It is at least this long, which is all that a warning needs. */
		if (error && error->cause == CAUSE_TIMEOUT && calls)
			vec_push(&session->calls,
				 .ticks = (uint64_t)(LATER_CALL_NS /
						     run->target->counter.ns_per_tick));
		TRY(error);
		if (calls >= LATER_MIN_CALLS && clock_now_ns() > end_ns)
			break;
		run->tracee.deadline_ns = clock_now_ns() + LATER_GAP_NS;
		TRY(run_to_entry(run, NULL));
	}
	return NULL;
}

void session_time_later_calls(struct session *session)
{
	size_t earlier = session->calls.count;
	struct error *error = NULL;

	/* No later call could be seen to be far longer. */
	if (session->discovery.call_ns > LATER_CALL_NS / 2.0)
		return;
	session->reentry = REENTRY_STEP_OVER;
	session->goes_past_call = true;
	do {
		CLEANUP(trial_deinit) struct trial trial;

		session->calls.count = earlier;
		error = begin_trial(session, &trial) ?: time_later_calls(session, &trial);
		session->fd_to_reopen = trial.run.tracee.fd_to_reopen;
	} while (error && error->cause == CAUSE_SHARED_FILE &&
		 !(error = session->restart->recover(session, error)));
	error_free(error);
}

struct timed {
	struct session *session;
	const struct trial_policy *policy;
	struct timing *timing;
};

static struct error *time_call(struct trial *trial, const struct timed *timed)
{
	struct session *session = timed->session;

	run_extend_deadline(&trial->run,
			    (uint64_t)(timed->policy->max_slowdown * session->discovery.call_ns));
	trial->meters = &session->meters;
	return trial_time(trial, timed->policy, timed->timing);
}

static struct error *time_first_call(struct trial *trial, void *context)
{
	struct session *session = ((const struct timed *)context)->session;
	const struct target *target = &session->target;

	trial->repeatable = session->restart->rewinds && trial->run.tracee.watch_syscalls &&
			    target->always_returns && !target->spec.more_calls &&
			    !target->spec.phases && session->unkept < MAX_UNKEPT;
	TRY(time_call(trial, context));
	session->unkept += session->unkept < MAX_UNKEPT;
	if (trial->repeatable) {
		session->kept = *trial;
		*trial = (struct trial){ 0 };
	}
	return NULL;
}

struct error *session_trial(struct session *session, const struct trial_policy *policy,
			    struct timing *timing)
{
	struct timed timed = { session, policy, timing };
	struct trial *kept = &session->kept;

	/* The evictor spins between trials too, so it ends before Ctrl-Z takes effect. */
	if (signals_suspension_is_pending())
		session_end_trials(session);
	signals_defer_suspension(true);
	TRY(check_time_limit(session));
	if (!kept->repeatable)
		return with_trial(session, time_first_call, &timed);

	struct error *error = trial_rewind(kept) ?: time_call(kept, &timed);

	/* A shadow stack, for one, is not rewound. A new process shows whose fault an error is. */
	session->trials += !error;
	session->unkept = error ? MAX_UNKEPT : 0;
	if (error || !kept->repeatable)
		trial_deinit(kept);
	if (!error || error->cause == CAUSE_INTERRUPTED)
		return error;
	error_free(error);
	return with_trial(session, time_first_call, &timed);
}
