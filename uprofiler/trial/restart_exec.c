/*
 * Implements the restart method "exec": each trial starts the program anew, and kills it after the
 * call.
 */
#include "ptrace/sandbox_hooks.h"
#include "target/whole_run.h"
#include "trial/session.h"

static struct error *explain_exit(const struct session *session, struct error *error)
{
	if (!error || error->cause != CAUSE_EXITED ||
	    !(session->restart_reason || session->footprint.pages.count))
		return error;

	error = error_reword(error, "%s when it was started again", error->message);
	if (session->restart_reason)
		error = error_reword(error, "%s; restarting is needed because %s", error->message,
				     session->restart_reason);
	return error_hint(error, "%s",
			  session->target.spec.restart ?
				  "leave --restart out, so that every run finds the same files" :
				  "make the program do the same in every run");
}

static struct error *exec_begin_trial(struct session *session, struct trial *trial,
				      bool watches_all)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct run *run = &trial->run;

	TRY(explain_exit(session, original_start_to_call(session, run,
							 session_extra_run_kind(session), &maps)));
	TRY(run_await_idle_threads(run));
	return watches_all ? NULL :
			     sandbox_install_filter(&run->tracee, run->tid,
						    &session->discovery.seen_syscalls);
}

static struct error *exec_recover(struct session *session, struct error *error)
{
	if (error->cause != CAUSE_EFFECT)
		return error;
	if (is_whole_run(session->target.spec.function))
		return error_hint(error_reword(error, "the run cannot be repeated, because %s",
					       error->message),
				  "name a FUNCTION; or, if repeating the program's effects "
				  "hundreds of times does no harm, give --restart exec");
	error = error_reword(error, "the call cannot be repeated, because %s", error->message);
	if (session->restart_reason && !strstr(error->message, session->restart_reason))
		error = error_reword(error, "%s, and a snapshot fails because %s", error->message,
				     session->restart_reason);
	return error_hint(error, "%s", SESSION_CONSENT_HINT);
}

const struct restart_ops restart_exec_ops = {
	.name = "exec",
	.begin_trial = exec_begin_trial,
	.recover = exec_recover,
	.repeats_effects = true,
};
