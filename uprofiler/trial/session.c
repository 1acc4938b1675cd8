#include "trial/session.h"

#include <math.h>
#include <sys/param.h>

#include "target/nonlocal_exit.h"
#include "target/real_run.h"
#include "trial/access_sampler.h"
#include "trial/protection_keys.h"
#include "util/clock.h"
#include "util/text.h"

/* Up to this many system calls, watching them in every trial costs next to nothing. */
#define FEW_SYSCALLS 4
/* After this many trials in a row that were not rewound, no more pages are saved for rewinding. */
#define MAX_NOT_REWOUND 8
/* An effect is tolerated as long as this many trials succeed for each one that it aborts. */
#define TRIALS_PER_RARE_EFFECT 4
/* --time-limit aborts the measurement early only for a call that takes at least this long. */
#define LONG_CALL_NS (100.0 * NS_PER_MS)
/* The --time-limit that a hint suggests is enough for this many calls. */
#define MIN_USEFUL_CALLS 100
/*
 * Limits for timing the calls after the measured one. That only feeds a warning, so it must stay
 * cheap compared with the measurement.
 */
#define MAX_LATER_CALLS 2000
#define MIN_LATER_CALLS 2 /* calls that are timed even after the time budget is spent */
#define MAX_LATER_STEPS 5000 /* other calls that are stepped over the return breakpoint */
#define LATER_TIME_DIVISOR 50 /* budget = max(session's time / this, MAX_LATER_GAP_NS) */
#define MAX_LATER_GAP_NS (200 * NS_PER_MS) /* the longest wait for the next call */
#define MAX_LATER_CALL_NS (2 * NS_PER_S) /* the longest wait for a call to return */
/* Limits for access sampling, which aims at one stop for every 16 pages of the footprint. */
#define MIN_STOPS 1000U
#define MAX_STOPS 16000U
#define NAMING_STOPS 100U
#define MAX_NAMING_NS (100 * NS_PER_MS)
#define MAX_SAMPLED_CALLS 40
#define MAX_SAMPLING_NS (10 * NS_PER_S)

typedef struct error *trial_body(struct trial *trial, void *context);

struct error *session_init(struct session *session, const struct target_spec *spec)
{
	session->call = spec->call;
	session->start_ns = clock_now_ns();
	session->restart = spec->restart ?: restart_default();
	session->regions = session->regions ?: REGIONS_ALL;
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
	trial_deinit(&session->reusable);
	signals_defer_suspension(false);
}

void session_deinit(struct session *session)
{
	session_end_trials(session);
	if (session->restart && session->restart->stop)
		session->restart->stop(session);
	/* If there was no real run, the files that the program inherits are left as they were. */
	bool has_run = session->has_run || session->original.tracee.is_real;

	if (session->original.tracee.is_real && session->restart &&
	    !session->restart->uses_real_calls)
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
	vec_free(&session->accesses);
	free(session->restart_reason);
	free(session->restart_obstacle);
	free(session->search_stop_reason);
}

enum run_kind session_extra_run_kind(const struct session *session)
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

/* Starts a run of the given @kind, and times up to @max of its calls into session->calls. */
static struct error *time_calls(struct session *session, enum run_kind kind, size_t max)
{
	CLEANUP(run_deinit) struct run run = { 0 };
	struct target *target = &session->target;

	TRY(session_launch(session, &run, kind));
	if (!remote_is_filtered(&run.tracee, run.tid))
		TRY(remote_measure_latency(&run.tracee, run.tid, &target->latency));

	struct error *error = calls_time_all(&run, &session->calls, max);

	if (!error && run.tracee.sandbox && run.tracee.sandbox->diverged && run.end.value)
		return error_because(
			CAUSE_EFFECT,
			error_new(STATUS_FAILED, NULL, "the program fails in bbprof's sandbox"));
	if (!error)
		return target->spec.then_kill || run.tracee.sandbox ? NULL : finish_run(&run);
	/* Under --then kill the program may never end, and the calls before the timeout count. */
	if (error->cause != CAUSE_TIMEOUT || !target->spec.then_kill || !session->calls.count)
		return error;
	error_free(error);
	return NULL;
}

struct error *session_list_calls(struct session *session, size_t max)
{
	session->has_run = true;
	return time_calls(session, RUN_REAL, max);
}

static struct error *choose_longest_call(struct session *session)
{
	struct error *error = time_calls(session, session_extra_run_kind(session), SIZE_MAX);
	bool has_effect = error && error->cause == CAUSE_EFFECT;

	if (has_effect && !session->calls.count)
		return error_hint(
			error_reword(error, "finding the longest call takes an extra run, but %s",
				     error->message),
			"--list-calls times the calls in one run; then give --call N");
	/* A crash after the calls is reported at the end, when the result has been saved. */
	if (error && !has_effect && (error->cause != CAUSE_CRASHED || !session->calls.count))
		return error;
	session->search_stop_reason =
		has_effect ? xasprintf("%s after %s", error->message,
				       text_count(session->calls.count, "call").text) :
			     NULL;
	error_free(error);
	session->call = calls_longest(&session->target, &session->calls);
	return NULL;
}

/*
 * Fails if --time-limit has expired and the calls are long. The first sample needs a dozen calls,
 * so only long calls can take bbprof far past its limit.
 */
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
	TRY(protection_keys_remove(run));

	/* The program may have changed its own affinity, perhaps to the evictor's core. */
	cpus_pin(run->tid, session->target.scheduling.cpus.target);
	sandbox_forbid_core_dump(run->tid);
	run->tracee.watch_syscalls =
		discovery->changes_layout || (watches_all && session->restart->rewinds);
	run->steps_left = session->reentry == REENTRY_UNSEEN ? 0 : RUN_NO_LIMIT;
	TRY(nonlocal_exit_watch(run));
	return session->reentry == REENTRY_OWN_CALLER ? run_use_own_caller(run) : NULL;
}

/*
 * Changes how trials are made, if that may avoid @error. Then it frees @error and returns NULL, so
 * that the trial is tried again.
 */
static struct error *recover(struct session *session, struct error *error)
{
	bool went_wrong = error->cause == CAUSE_CRASHED || error->cause == CAUSE_EXITED ||
			  error->cause == CAUSE_NOT_ISOLATED || error->cause == CAUSE_EFFECT;
	/* If only a few calls have the effect, just those trials are discarded. */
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

/* Runs @body on a new trial, and retries for as long as recover() allows. */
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

static struct error *track_allocations(struct trial *trial, void *tracker)
{
	TRY(alloc_tracker_enter(tracker, &trial->run));

	struct error *error = trial_call(trial, NULL);

	if (!alloc_tracker_caused_failure(tracker, error))
		return error ?: alloc_tracker_leave(tracker);
	error_free(error);
	return NULL;
}

static struct error *start_method(struct session *session)
{
	struct error *error = session->restart->start ? session->restart->start(session) : NULL;

	return error ? session->restart->recover(session, error) : NULL;
}

struct error *session_start(struct session *session)
{
	if (session->call == CALL_LONGEST)
		TRY(choose_longest_call(session));
	TRY(start_method(session));
	if (!session->restart->discover) {
		TRY(with_trial(session, find_present, &session->discovery));
		if (live_trials_are_better(session)) {
			if (session->restart->stop)
				session->restart->stop(session);
			session->restart = &restart_live_ops;
			session->trials = 0;
			TRY(start_method(session));
		}
	}
	if (session->restart->discover)
		return session->restart->discover(session);
	session->target.always_returns = !session->target.saw_nonlocal_exit;
	while (!discover_is_done(&session->discovery))
		TRY(with_trial(session, find_referenced, &session->discovery));
	return session->target.spec.names_allocations ?
		       with_trial(session, track_allocations, &session->tracker) :
		       NULL;
}

struct error *session_use_plain_launches(struct session *session)
{
	if (session->original.tracee.is_real)
		return error_because(CAUSE_EFFECT,
				     error_new(STATUS_FAILED, SESSION_CONSENT_HINT,
					       "the program cannot be started again because %s",
					       session->restart_obstacle));
	session_end_trials(session);
	if (session->restart->stop)
		session->restart->stop(session);
	run_deinit(&session->original);
	session->restart = &restart_exec_ops;
	session->target.spec.layout = LAYOUT_NATURAL;
	session->target.spec.names_allocations = false;
	session->target.always_returns = false;
	return session->call == CALL_LONGEST ? choose_longest_call(session) : NULL;
}

static struct error *sample_call(struct session *session,
				 const struct access_sampler_spec *sampling, uint64_t *stops)
{
	CLEANUP(trial_deinit) struct trial trial;

	TRY(begin_trial(session, &trial));
	return access_sampler_count(&trial, sampling, &session->accesses, stops);
}

struct error *session_sample_accesses(struct session *session, bool thorough)
{
	uint64_t now_ns = clock_now_ns(), deadline_ns = session->deadline_ns, stops = 0;
	uint64_t call_ns = (uint64_t)session->discovery.call_ns;
	struct access_sampler_spec sampling = {
		thorough ? MIN(MAX(session->footprint.pages.count / 16, MIN_STOPS), MAX_STOPS) :
			   NAMING_STOPS,
		session->discovery.call_ns,
		now_ns + MIN(thorough ? MAX_SAMPLING_NS + 4 * call_ns : MAX_NAMING_NS + call_ns,
			     deadline_ns ? (MAX(deadline_ns, now_ns) - now_ns) / 5 : UINT64_MAX),
	};
	struct error *error = NULL;

	/* The search for the footprint has seen the accesses. */
	if (session->restart->uses_real_calls)
		return NULL;
	/* Only a few stops fit into a short call, so it is repeated. */
	for (int calls = 0; !error && calls < MAX_SAMPLED_CALLS && stops < sampling.stops &&
			    clock_now_ns() < sampling.deadline_ns;
	     calls++)
		error = sample_call(session, &sampling, &stops);
	accesses_sort(&session->accesses);
	/*
	 * Errors are ignored: the search works without these counts, and its own trials will show
	 * any failure that is the program's.
	 */
	error_free(error);
	return signals_check();
}

static struct error *time_later_calls(struct session *session, struct trial *trial)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t end_ns =
		now_ns + MAX(MAX_LATER_GAP_NS, (now_ns - session->start_ns) / LATER_TIME_DIVISOR);
	struct run *run = &trial->run;

	run->steps_left = MAX_LATER_STEPS;
	for (int calls = 0; calls < MAX_LATER_CALLS; calls++) {
		run->tracee.deadline_ns = clock_now_ns() + MAX_LATER_CALL_NS;

		struct error *error = calls_make(run, &session->calls);

		/* The call took at least this long, which is all that the warning needs. */
		if (error && error->cause == CAUSE_TIMEOUT && calls)
			vec_push(&session->calls,
				 .ticks = (uint64_t)(MAX_LATER_CALL_NS /
						     run->target->counter.ns_per_tick));
		TRY(error);
		if (calls >= MIN_LATER_CALLS && clock_now_ns() > end_ns)
			break;
		run->tracee.deadline_ns = clock_now_ns() + MAX_LATER_GAP_NS;
		TRY(run_to_entry(run, NULL));
	}
	return NULL;
}

void session_run_past_call(struct session *session,
			   struct error *(*body)(struct session *session, struct trial *trial))
{
	typeof(session->reentry) reentry = session->reentry;
	size_t earlier = session->calls.count;
	struct error *error = NULL;

	session->reentry = REENTRY_STEP_OVER;
	session->goes_past_call = true;
	do {
		CLEANUP(trial_deinit) struct trial trial;

		session->calls.count = earlier;
		error = begin_trial(session, &trial);
		/* Only trial_call() guards a snapshot's shared memory. */
		if (!error && !(trial.snapshot && trial.snapshot->forbidden.count))
			error = body(session, &trial);
		session->fd_to_reopen = trial.run.tracee.fd_to_reopen;
	} while (error && error->cause == CAUSE_SHARED_FILE &&
		 !(error = session->restart->recover(session, error)));
	error_free(error);
	session->reentry = reentry;
	session->goes_past_call = false;
}

void session_time_later_calls(struct session *session)
{
	/* A later call would time out before it could prove to be far longer. */
	if (session->discovery.call_ns <= MAX_LATER_CALL_NS / 2.0)
		session_run_past_call(session, time_later_calls);
}

struct timing_request {
	struct session *session;
	const struct trial_policy *policy;
	struct timing *timing;
};

static struct error *time_call(struct trial *trial, const struct timing_request *request)
{
	struct session *session = request->session;

	run_extend_deadline(&trial->run,
			    (uint64_t)(request->policy->max_slowdown * session->discovery.call_ns));
	trial->meters = &session->meters;
	return trial_time(trial, request->policy, request->timing);
}

/* Times the call in a new process, and keeps that process if it can be rewound. */
static struct error *time_first_call(struct trial *trial, void *context)
{
	struct session *session = ((const struct timing_request *)context)->session;
	const struct target *target = &session->target;

	trial->repeatable = session->restart->rewinds && !session->has_hidden_state &&
			    trial->run.tracee.watch_syscalls && target->always_returns &&
			    !target->spec.more_calls && !target->spec.phases &&
			    session->not_rewound < MAX_NOT_REWOUND;
	TRY(time_call(trial, context));
	session->not_rewound += session->not_rewound < MAX_NOT_REWOUND;
	if (trial->repeatable) {
		session->reusable = *trial;
		*trial = (struct trial){ 0 };
	}
	return NULL;
}

struct error *session_trial(struct session *session, const struct trial_policy *policy,
			    struct timing *timing)
{
	struct timing_request request = { session, policy, timing };
	struct trial *reusable = &session->reusable;

	if (session->restart->time_trial)
		return session->restart->time_trial(session, policy, timing);
	/* The evictor spins between trials too, so it ends before Ctrl-Z takes effect. */
	if (signals_suspension_is_pending())
		session_end_trials(session);
	signals_defer_suspension(true);
	TRY(check_time_limit(session));
	if (!reusable->repeatable)
		return with_trial(session, time_first_call, &request);

	struct error *error = trial_rewind(reusable) ?: time_call(reusable, &request);

	/*
	 * Rewinding may itself cause an error, since it restores only memory and registers.
	 * So a failed trial is repeated in a new process, and rewinding is turned off.
	 */
	session->trials += !error;
	session->not_rewound = error ? MAX_NOT_REWOUND : 0;
	if (error || !reusable->repeatable)
		trial_deinit(reusable);
	if (!error || error->cause == CAUSE_INTERRUPTED)
		return error;
	error_free(error);
	return with_trial(session, time_first_call, &request);
}
