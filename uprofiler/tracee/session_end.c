/* The end of a session: the program's one whole run, and what the trials leave in doubt. */
#include "tracee/session.h"
#include "tracee/start.h"

/* The survey on the way to the program's end only feeds a warning, so it must stay cheap. */
#define SURVEY_CALLS 2000
#define SURVEY_STEPS 5000

static void release_output(void *streams)
{
	streams_release(streams);
}

/* Brings session->original to the entry. Runs that were killed may have left files half written. */
static struct error *revive_original(struct session *session)
{
	struct target *target = &session->target;
	struct run *run = &session->original;

	if (session->restart == RESTART_SNAPSHOT) {
		snapshot_deinit(&session->snapshot);
		run_renew_deadline(run);
		run->tracee.on_idle = release_output;
		run->tracee.idle_context = &target->streams;
		return NULL;
	}
	session->calls.count = 0;
	TRY(start_run(run, target, target->spec.show_output ? OUTPUT_SHOW : OUTPUT_DISCARD,
		      session->call));
	return calls_reach(run, &session->calls);
}

static struct error *run_original(struct session *session)
{
	struct run *run = &session->original;

	TRY(revive_original(session));
	session->target.always_returns = false;
	run->tracee.watch_syscalls = run->sigtrap.handler;
	if (session->target.spec.then_kill)
		return calls_make_wanted(run, &session->calls);

	/* In the way of a program's end, stepping over every other return would take too long. */
	run->steps_left = SURVEY_STEPS;

	struct error *error = calls_make_wanted(run, &session->calls);

	if (error && error->cause != CAUSE_REENTERED)
		return error;
	if (!error)
		TRY(calls_survey(run, &session->calls, run_last_call(run) + SURVEY_CALLS));
	error_free(error);
	return run_to_end(run);
}

struct error *session_finish(struct session *session, warning_list *warnings)
{
	const struct target_spec *spec = &session->target.spec;

	session_end_trials(session);

	struct error *error = run_original(session);

	if (spec->call != CALL_LONGEST && !spec->more_calls)
		calls_warn_if_short(&session->target, &session->calls, session->call, warnings);
	run_warn_of_status(&session->original, warnings);
	run_deinit(&session->original);
	streams_release(&session->target.streams);
	return error;
}

void session_warn(const struct session *session, warning_list *warnings)
{
	const struct target *target = &session->target;

	if (session->threaded && !CPU_COUNT(&target->spec.thread_cpus))
		warning_add(warnings, "threads",
			    "times include other threads' work; a list after --cpu gives them more "
			    "cores",
			    "the program's threads share one core, at ordinary priority");
	if (target->way_out)
		warning_add(warnings, "no_return",
			    "choose another call with --call if this one is unusual",
			    "the call ends by %s, and was timed up to there", target->way_out);
	if (session->discovery.has_special_memory)
		warning_add(warnings, "unmeasured_memory",
			    "put the data in ordinary memory to have it measured",
			    "device and hugetlb mappings were not measured");
	if (session->census.gave_up)
		warning_add(warnings, "unnamed_pages",
			    "use a smaller input for names, or --no-allocations to save the time",
			    "%s, so heap pages have no names", session->census.gave_up);
	if (target->spec.names_allocations && !debug_is_built)
		warning_add(warnings, "unnamed_pages", "install libdw-dev, and build bbprof again",
			    "this bbprof was built without libdw, so heap and stack pages have no "
			    "names");
	if (session->wants_huge_pages)
		warning_add(warnings, "huge_pages", "expect the call to be faster outside bbprof",
			    "the program asks for huge pages, and was measured with small ones");
	if (!launch_disables_aslr())
		warning_add(
			warnings, "aslr",
			"allow personality(ADDR_NO_RANDOMIZE) in the container's seccomp profile",
			"address randomization cannot be turned off, so stack offsets are "
			"approximate");
}
