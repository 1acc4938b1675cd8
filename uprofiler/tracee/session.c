#include "tracee/session.h"

#include <glob.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tracee/escape.h"
#include "tracee/sightings.h"
#include "tracee/start.h"
#include "util/clock.h"

/* Up to this many system calls, watching them in every trial costs next to nothing. */
#define FEW_SYSCALLS 4
/* After so many trials that could not be rewound, their pages are no longer saved. */
#define MOST_UNKEPT 8
#define LEAST_STOPS 1000U
#define MOST_STOPS 16000U
#define MOST_SIGHTING_CALLS 40
#define SIGHTING_NS (10 * NS_PER_S)

typedef struct error *trial_body(struct trial *trial, void *context);

struct error *session_init(struct session *session, const struct target_spec *spec)
{
	session->call = spec->call;
	session->restart = spec->restart == RESTART_EXEC ? RESTART_EXEC : RESTART_SNAPSHOT;
	session->discovery.footprint = &session->footprint;
	TRY(target_init(&session->target, spec));

	struct meters *meters = &session->meters;

	phases_init(&meters->phases, spec->phases);
	TRY(events_init(&meters->events, spec->events));
	while (meters->readings.count <= meters->events.list.count + meters->phases.list.count)
		vec_push(&meters->readings, 0);
	return NULL;
}

void session_end_trials(struct session *session)
{
	trial_deinit(&session->kept);
}

void session_deinit(struct session *session)
{
	session_end_trials(session);
	snapshot_deinit(&session->snapshot);
	run_deinit(&session->original);
	/* After a failure, the last run's output may say what went wrong. */
	if (!signals_interrupted())
		streams_release(&session->target.streams);
	target_deinit(&session->target);
	census_deinit(&session->census);
	events_deinit(&session->meters.events);
	phases_deinit(&session->meters.phases);
	vec_free(&session->meters.readings);
	vec_free(&session->calls);
	vec_free(&session->footprint.pages);
	free(session->restart_reason);
}

static struct error *launch(struct session *session, struct run *run)
{
	struct target *target = &session->target;

	return start_run(run, target, target->spec.show_output ? OUTPUT_HOLD : OUTPUT_DISCARD,
			 session->call);
}

struct error *session_survey(struct session *session, size_t most)
{
	CLEANUP(run_deinit) struct run run = { 0 };
	struct target *target = &session->target;

	TRY(launch(session, &run));
	if (!remote_is_filtered(run.tid))
		TRY(remote_measure_latency(&run.tracee, run.tid, &target->latency));

	struct error *error = calls_survey(&run, &session->calls, most);

	if (!error)
		return target->spec.then_kill ? NULL : run_to_end(&run);
	/* Under --then kill the program may never end, and the calls before the timeout count. */
	if (error->cause != CAUSE_TIMEOUT || !target->spec.then_kill || !session->calls.count)
		return error;
	error_free(error);
	return NULL;
}

static struct error *choose_longest_call(struct session *session)
{
	struct error *error = session_survey(session, SIZE_MAX);

	/* A crash after the calls is reported at the end, when the result has been saved. */
	if (error && (error->cause != CAUSE_CRASHED || !session->calls.count))
		return error;
	error_free(error);
	session->call = calls_longest(&session->target, &session->calls);
	return NULL;
}

static struct error *walk_to_call(struct session *session, struct run *run, call_list *calls)
{
	bool counts = session->target.spec.names_allocations && !session->census_reached_call;

	if (calls)
		calls->count = 0;
	TRY(launch(session, run));
	if (counts)
		TRY(census_enter(&session->census, run));
	TRY(calls_reach(run, calls));
	return counts ? census_leave(&session->census) : NULL;
}

static struct error *reach_call(struct session *session, struct run *run, call_list *calls,
				struct maps *maps)
{
	struct error *error = walk_to_call(session, run, calls);

	if (census_takes_blame(&session->census, error)) {
		error_free(error);
		run_deinit(run);
		error = walk_to_call(session, run, calls);
	}
	TRY(error);
	TRY(remote_check_allowed(run->tid));
	TRY(run_settle_layout(run, maps));
	if (!session->census_reached_call)
		census_name_frames(&session->census, run);
	session->census_reached_call = true;
	vec_each(vma, &maps->vmas)
		session->wants_huge_pages |= vma->wants_huge_pages && !vma->special;
	return NULL;
}

/* Whether killing @run could leave a file half written. */
static bool is_writing_files(const struct run *run)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/fd/*", run->tid);
	bool writing = false;
	glob_t links;

	if (glob(pattern, 0, NULL, &links))
		return false;
	for (size_t i = 0; i < links.gl_pathc; i++) {
		struct stat link, file;

		/* The link's permissions show how the file is open. */
		writing |= !lstat(links.gl_pathv[i], &link) && (link.st_mode & S_IWUSR) &&
			   !stat(links.gl_pathv[i], &file) && S_ISREG(file.st_mode) &&
			   file.st_nlink;
	}
	globfree(&links);
	return writing;
}

/* The experiment has failed or changed course, so how the program ends no longer matters. */
static void let_original_end(struct session *session)
{
	if (session->original.target) {
		lseek(STDIN_FILENO, session->original_input, SEEK_SET);
		run_renew_deadline(&session->original);
		error_free(run_to_end(&session->original));
	}
	run_deinit(&session->original);
}

/* Consumes @why, which is an error from a snapshot. */
static struct error *fall_back_to_exec(struct session *session, struct error *why)
{
	AUTO_FREE char *reason = xstrdup(why->cause == CAUSE_NOT_ISOLATED ?
						 why->message :
						 "the function fails in a forked process");
	bool failed = why->cause != CAUSE_NOT_ISOLATED;

	error_free(why);
	snapshot_deinit(&session->snapshot);
	/* A call that fails in the original too is the program's own failure. */
	run_renew_deadline(&session->original);
	if (failed)
		TRY(calls_make_wanted(&session->original, NULL));

	/* It is spared until a restart has worked, unless that would cut off its piped input. */
	session->original_input = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (session->target.spec.then_kill || streams_input_is_piped(&session->target.streams) ||
	    !is_writing_files(&session->original))
		run_deinit(&session->original);

	if (session->target.spec.restart == RESTART_SNAPSHOT) {
		let_original_end(session);
		return error_new(STATUS_FAILED, "use --restart exec, or leave --restart out",
				 "a snapshot cannot repeat this call: %s", reason);
	}
	session->restart = RESTART_EXEC;
	session->reentry = REENTRY_UNSEEN;
	session->restart_reason = xstrdup(reason);
	return NULL;
}

static struct error *restart_by_exec(struct session *session, struct run *run, struct maps *maps)
{
	struct error *error = reach_call(session, run, NULL, maps);

	/* The original's lock or half-written file may be in the way. */
	if (error && error->cause != CAUSE_INTERRUPTED && session->original.target) {
		error_free(error);
		run_deinit(run);
		maps_deinit(maps);
		let_original_end(session);
		error = reach_call(session, run, NULL, maps);
	}
	run_deinit(&session->original);
	if (!error || error->cause != CAUSE_EXITED ||
	    !(session->restart_reason || session->footprint.pages.count))
		return error;

	error = error_reword(error, "%s when it was started again", error->message);
	if (session->restart_reason)
		error = error_reword(error, "%s, which is needed because %s", error->message,
				     session->restart_reason);
	return error_hint(
		error, "make it safe to repeat, for instance by letting it overwrite its output");
}

static struct error *begin_trial(struct session *session, struct trial *trial)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct run *run = &trial->run;

	*trial = (struct trial){ .footprint = &session->footprint };
	if (session->restart == RESTART_SNAPSHOT) {
		trial->snapshot = &session->snapshot;
		TRY(run_fork(&session->snapshot.run, run));
	} else {
		TRY(restart_by_exec(session, run, &maps));
	}

	/* The program may have moved itself, perhaps to the evictor's core. */
	cpus_pin(run->tid, session->target.scheduling.cpus.target);
	prlimit(run->tid, RLIMIT_CORE, &(struct rlimit){ 0, 0 }, NULL);
	run->tracee.watch_syscalls =
		session->discovery.changes_layout ||
		(trial->snapshot && session->discovery.syscalls <= FEW_SYSCALLS);
	run->steps_left = session->reentry == REENTRY_UNSEEN ? 0 : RUN_NO_LIMIT;
	TRY(escape_watch(run));
	return session->reentry == REENTRY_OWN_CALLER ? run_use_own_caller(run) : NULL;
}

/* Changes the way that trials are made, if another way may avoid @error, and then consumes it. */
static struct error *recover(struct session *session, struct error *error)
{
	bool went_wrong = error->cause == CAUSE_CRASHED || error->cause == CAUSE_EXITED ||
			  error->cause == CAUSE_NOT_ISOLATED;

	if (error->cause == CAUSE_AGAIN) {
		error_free(error);
		return NULL;
	}
	if (error->cause == CAUSE_REENTERED)
		session->reentry =
			session->target.spec.more_calls ? REENTRY_STEP_OVER : REENTRY_OWN_CALLER;
	else if (went_wrong && session->reentry == REENTRY_OWN_CALLER)
		session->reentry = REENTRY_STEP_OVER; /* some runtimes inspect return addresses */
	else if (went_wrong && session->restart == RESTART_SNAPSHOT)
		return fall_back_to_exec(session, error);
	else
		return error;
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

static struct error *count_allocations(struct trial *trial, void *census)
{
	TRY(census_enter(census, &trial->run));

	struct error *error = trial_call(trial, NULL);

	if (!census_takes_blame(census, error))
		return error ?: census_leave(census);
	error_free(error);
	return NULL;
}

static struct error *take_snapshot(struct session *session)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };

	TRY(reach_call(session, &session->original, &session->calls, &maps));

	struct error *error = snapshot_take(&session->snapshot, &session->original, &maps);

	return error && error->cause == CAUSE_NOT_ISOLATED ? fall_back_to_exec(session, error) :
							     error;
}

struct error *session_start(struct session *session)
{
	if (session->call == CALL_LONGEST)
		TRY(choose_longest_call(session));
	if (session->restart == RESTART_SNAPSHOT)
		TRY(take_snapshot(session));
	TRY(with_trial(session, find_present, &session->discovery));
	session->target.always_returns = !session->target.escaped;
	while (!discover_is_done(&session->discovery))
		TRY(with_trial(session, find_referenced, &session->discovery));
	return session->target.spec.names_allocations ?
		       with_trial(session, count_allocations, &session->census) :
		       NULL;
}

static struct error *sight_call(struct session *session, const struct sighting_plan *plan,
				uint32_t *counts, uint64_t *stops)
{
	CLEANUP(trial_deinit) struct trial trial;

	TRY(begin_trial(session, &trial));
	return sightings_count(&trial, plan, counts, stops);
}

struct error *session_sight(struct session *session, uint64_t deadline_ns, uint32_t *counts)
{
	uint64_t now_ns = clock_now_ns(), stops = 0;
	struct sighting_plan plan = {
		MIN(MAX(session->footprint.pages.count / 16, LEAST_STOPS), MOST_STOPS),
		session->discovery.call_ns,
		now_ns + MIN(SIGHTING_NS + 4 * (uint64_t)session->discovery.call_ns,
			     deadline_ns ? (MAX(deadline_ns, now_ns) - now_ns) / 5 : UINT64_MAX),
	};
	struct error *error = NULL;

	/* A short call has room for few stops. */
	for (int calls = 0; !error && calls < MOST_SIGHTING_CALLS && stops < plan.stops &&
			    clock_now_ns() < plan.deadline_ns;
	     calls++)
		error = sight_call(session, &plan, counts, &stops);
	/* The search can do without, and its own trials will show any failure that is the
	 * program's. */
	error_free(error);
	return signals_check();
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
			    (uint64_t)(timed->policy->most_slowdown * session->discovery.call_ns));
	trial->meters = &session->meters;
	return trial_time(trial, timed->policy, timed->timing);
}

static struct error *time_first_call(struct trial *trial, void *context)
{
	struct session *session = ((const struct timed *)context)->session;
	const struct target *target = &session->target;

	trial->repeatable = trial->snapshot && trial->run.tracee.watch_syscalls &&
			    target->always_returns && !target->spec.more_calls &&
			    !target->spec.phases && session->unkept < MOST_UNKEPT;
	TRY(time_call(trial, context));
	session->unkept += session->unkept < MOST_UNKEPT;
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

	if (!kept->repeatable)
		return with_trial(session, time_first_call, &timed);

	struct error *error = trial_rewind(kept) ?: time_call(kept, &timed);

	/* A shadow stack, for one, is not rewound. A new process shows whose fault an error is. */
	session->unkept = error ? MOST_UNKEPT : 0;
	if (error || !kept->repeatable)
		trial_deinit(kept);
	if (!error || error->cause == CAUSE_INTERRUPTED)
		return error;
	error_free(error);
	return with_trial(session, time_first_call, &timed);
}
