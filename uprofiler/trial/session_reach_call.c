/* Takes a newly started program to the measured call. */
#include "process/terminal.h"
#include "trial/session.h"

static struct error *launch_to_call(struct session *session, struct run *run, enum run_kind kind)
{
	bool tracks_allocations = session->target.spec.names_allocations && !session->reached_call;

	session->calls.count = 0;
	TRY(session_launch(session, run, kind));
	if (tracks_allocations)
		TRY(alloc_tracker_enter(&session->tracker, run));
	TRY(calls_reach(run, &session->calls));
	return tracks_allocations ? alloc_tracker_leave(&session->tracker) : NULL;
}

/* Returns whether an extra run has failed with @error only because a fork of it makes the calls. */
static bool fork_may_call(const struct run *run, const struct error *error)
{
	return error && (error->cause == CAUSE_EXITED || error->cause == CAUSE_TIMEOUT) &&
	       run->tracee.has_forked && !run->calls && run->entries.count &&
	       !run->tracee.is_real && !run->target->follows_forks;
}

/* Starts the program again, and takes the first of its forks that calls the function. */
static struct error *launch_to_call_in_fork(struct session *session, struct run *run)
{
	run_deinit(run);
	session->target.follows_forks = true;

	struct error *error = launch_to_call(session, run, session_extra_run_kind(session));

	session->target.follows_forks = !error;
	if (!error || error->cause != CAUSE_EFFECT)
		return error;

	/* The real run would not help, since a snapshot cannot be taken of a fork. */
	struct error *refusal = error_new(
		STATUS_FAILED,
		"if a child calls it, start the program yourself, and give -p with that child's id",
		"the first process does not call \"%s\", and its children cannot be run again "
		"because %s",
		session->target.spec.function, error->message);

	error_free(error);
	return refusal;
}

struct error *original_start_to_call(struct session *session, struct run *run, enum run_kind kind,
				     struct maps *maps)
{
	struct error *error = launch_to_call(session, run, kind);

	if (!session->reached_call && fork_may_call(run, error)) {
		error_free(error);
		error = launch_to_call_in_fork(session, run);
	}
	if (!run->tracee.is_real && alloc_tracker_caused_failure(&session->tracker, error)) {
		error_free(error);
		run_deinit(run);
		error = launch_to_call(session, run, kind);
	}
	/* While the program waits at the entry, Ctrl-C must go to bbprof. */
	if (run->tracee.is_real)
		terminal_pass(run->tracee.pid, getpgrp());
	TRY(error);
	TRY(remote_check_allowed(&run->tracee, run->tid));
	TRY(run_settle_layout(run, maps));
	if (!session->reached_call)
		alloc_tracker_name_frames(&session->tracker, run);
	session->reached_call = true;
	vec_each(vma, &maps->vmas) {
		session->wants_huge_pages |= vma->wants_huge_pages && !vma->special;
		session->has_hidden_state |= vma->is_shadow_stack || vma->has_tags;
	}
	return NULL;
}

/* Returns whether the sandbox may have caused @error, so that the real run might reach the call. */
static bool sandbox_may_be_cause(const struct run *run, const struct error *error)
{
	return run->tracee.sandbox && run->tracee.sandbox->diverged &&
	       (error->cause == CAUSE_EFFECT || (error->cause == CAUSE_EXITED && run->end.value) ||
		error->cause == CAUSE_CRASHED || error->cause == CAUSE_TIMEOUT);
}

struct error *original_reach_call(struct session *session, struct maps *maps)
{
	struct run *run = &session->original;
	struct error *error = original_start_to_call(session, run, RUN_UNDECIDED, maps);

	if (run->tracee.first_effect)
		session->restart_obstacle = xasprintf("the program %s", run->tracee.first_effect);
	if (error && sandbox_may_be_cause(run, error) && !run->tracee.threaded) {
		session->restart_obstacle = xstrdup(
			error->cause == CAUSE_EFFECT ? error->message :
						       "the program fails in bbprof's sandbox");
		error_free(error);
		run_deinit(run);
		return original_start_to_call(session, run, RUN_REAL, maps);
	}
	if (error && error->cause != CAUSE_EFFECT && sandbox_may_be_cause(run, error))
		return error_reword(error, "%s, while it ran in bbprof's sandbox", error->message);
	if (!error || error->cause != CAUSE_EFFECT)
		return error;
	return error_hint(error_reword(error,
				       "the call cannot be repeated, because %s before it, and has "
				       "threads, which a snapshot cannot copy",
				       error->message),
			  "%s", SESSION_CONSENT_HINT);
}
