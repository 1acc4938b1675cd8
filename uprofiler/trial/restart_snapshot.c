/*
 * Implements the restart method "snapshot": each trial is a fork of a snapshot, while the original
 * process waits at the entry.
 */
#include "ptrace/sandbox_hooks.h"
#include "trial/session.h"

static struct error *snapshot_start(struct session *session)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };

	TRY(original_reach_call(session, &maps));
	return snapshot_take(&session->snapshot, &session->original, &maps);
}

static struct error *snapshot_begin_trial(struct session *session, struct trial *trial,
					  bool watches_all)
{
	struct run *source = &session->snapshot.run;

	run_renew_deadline(source);
	if (!watches_all)
		TRY(sandbox_install_filter(&source->tracee, source->tid,
					   &session->discovery.seen_syscalls));
	trial->snapshot = &session->snapshot;
	TRY(run_fork(source, &trial->run));
	return snapshot_reopen_files(&session->snapshot, &trial->run);
}

static void snapshot_stop(struct session *session)
{
	snapshot_deinit(&session->snapshot);
}

static struct error *fall_back_to_exec(struct session *session, const char *reason)
{
	const struct tracee *original = &session->original.tracee;

	if (session->target.spec.restart)
		return error_new(STATUS_FAILED, "leave --restart out",
				 "a snapshot cannot repeat this call: %s", reason);
	if (original->is_real)
		return error_new(
			STATUS_FAILED, SESSION_CONSENT_HINT,
			"the call cannot be repeated, so the program runs once unmeasured: a "
			"snapshot fails because %s, and it cannot be started again because %s",
			reason, session->restart_obstacle);
	run_deinit(&session->original);
	session->restart = &restart_exec_ops;
	session->reentry = REENTRY_UNSEEN;
	session->restart_reason = xstrdup(reason);
	return NULL;
}

static struct error *snapshot_recover(struct session *session, struct error *error)
{
	bool failed = error->cause == CAUSE_CRASHED || error->cause == CAUSE_EXITED;
	bool not_isolated = error->cause == CAUSE_NOT_ISOLATED || error->cause == CAUSE_EFFECT;

	if (error->cause == CAUSE_SHARED_FILE) {
		snapshot_stop_sharing(&session->snapshot, session->fd_to_reopen);
		error_free(error);
		return NULL;
	}
	if (!session->reached_call || (!failed && !not_isolated))
		return error;

	AUTO_FREE char *reason =
		xstrdup(failed ? "the function fails in a forked process" : error->message);

	error_free(error);
	snapshot_stop(session);
	/* A call that fails in the original too is the program's own failure. */
	run_renew_deadline(&session->original);
	session->original.tracee.may_become_real = false;
	error = failed ? calls_make_wanted(&session->original, NULL) : NULL;
	if (error && error->cause != CAUSE_EFFECT)
		return error;
	error_free(error);
	return fall_back_to_exec(session, reason);
}

const struct restart_ops restart_snapshot_ops = {
	.name = "snapshot",
	.start = snapshot_start,
	.begin_trial = snapshot_begin_trial,
	.recover = snapshot_recover,
	.stop = snapshot_stop,
	.rewinds = true,
};
