/* Ends a session: completes the program's real run, and warns of the limits of the results. */
#include "ptrace/sandbox_hooks.h"
#include "target/real_run.h"
#include "target/whole_run.h"
#include "trial/session.h"

static void release_output(void *streams)
{
	streams_release(streams);
}

/* Makes session->original the real run: the one that waits at the entry, or else a new one. */
static struct error *begin_real_run(struct session *session)
{
	struct target *target = &session->target;
	enum output output = target->spec.show_output ? OUTPUT_SHOW : OUTPUT_DISCARD;
	struct run *run = &session->original;

	if (run->tracee.sandbox && !run->tracee.sandbox->diverged)
		sandbox_make_real(&run->tracee);
	session->has_run = true;
	if (run->tracee.is_real) {
		run_renew_deadline(run);
		run->tracee.on_idle = release_output;
		run->tracee.idle_context = &target->streams;
		return NULL;
	}
	run_deinit(run);
	if (!target->spec.then_kill)
		return start_process(run, target, RUN_REAL, output, session->call);
	TRY(start_run(run, target, RUN_REAL, output, session->call));
	return calls_reach(run, NULL);
}

/* Completes the real run. It runs untraced, unless it is to be killed after the call. */
static struct error *run_original(struct session *session)
{
	struct run *run = &session->original;

	/* After an interruption, a new run would mistake its partial input for the whole. */
	if (signals_interrupted() && !run->tracee.is_real &&
	    streams_input_is_partial(&session->target.streams))
		return NULL;
	TRY(begin_real_run(session));
	if (!session->target.spec.then_kill) {
		run->untraced = true;
		return finish_run(run);
	}
	if (session->restart->uses_real_calls)
		return NULL;
	run->tracee.watch_syscalls = run->sigtrap.handler;
	return calls_make_wanted(run, NULL);
}

void session_leave_process(struct session *session)
{
	if (session->restart->uses_real_calls)
		session->restart->stop(session);
}

struct error *session_finish(struct session *session, warning_list *warnings)
{
	const struct target_spec *spec = &session->target.spec;
	bool is_one_call = spec->call != CALL_LONGEST && !spec->more_calls &&
			   !session->restart->uses_real_calls && !is_whole_run(spec->function);

	if (spec->pid)
		return NULL;
	session_end_trials(session);
	session->target.always_returns = false;
	/* Skip this after an interruption, which may have come before any trial was possible. */
	if (is_one_call && !signals_interrupted())
		session_time_later_calls(session);
	if (session->restart->stop)
		session->restart->stop(session);
	signals_acknowledge();

	struct error *error = run_original(session);

	if (is_one_call)
		calls_warn_if_short(&session->target, &session->calls, session->call, warnings);
	run_warn_of_status(&session->original, warnings);
	whole_run_warn_of_status(&session->original, warnings);
	run_deinit(&session->original);
	streams_release(&session->target.streams);
	return error;
}

void session_warn(const struct session *session, warning_list *warnings)
{
	const struct target *target = &session->target;

	if (session->restart->warn)
		session->restart->warn(session, warnings);
	if (target->spec.pid)
		return;
	if (session->threaded && !target->scheduling.passthrough &&
	    !CPU_COUNT(&target->spec.thread_cpus))
		warning_add(warnings, "threads",
			    "times include other threads' work; a list after --cpu gives them more "
			    "cores",
			    "the program's threads share one core, at ordinary priority");
	if (session->search_stop_reason)
		warning_add(warnings, "survey_stopped",
			    "--list-calls times all of them, in one run",
			    "later calls may be longer: the search for the longest call stopped "
			    "because %s",
			    session->search_stop_reason);
	if (target->nonlocal_exit_name)
		warning_add(warnings, "no_return",
			    "choose another call with --call if this one is unusual",
			    "the call ends by %s, and was timed up to there",
			    target->nonlocal_exit_name);
	if (target->starts_children)
		warning_add(warnings, "child_processes",
			    "if a child does the work, profile the child's program",
			    "the program starts other processes, whose pages were not measured");
	if (target->fiber_switch)
		warning_add(warnings, "fiber_switch",
			    "name a function that runs between two switches",
			    "the call switches to another fiber by %s, and that fiber's time and "
			    "pages count as its own",
			    target->fiber_switch);
	if (session->discovery.has_special_memory)
		warning_add(warnings, "unmeasured_memory",
			    "put the data in ordinary memory to have it measured",
			    "device and hugetlb mappings were not measured");
	if (session->tracker.gave_up)
		warning_add(
			warnings, "unnamed_pages",
			"use a smaller input to get names, or --no-allocations to save the time",
			"%s, so heap pages have no names", session->tracker.gave_up);
	if (target->spec.names_allocations && !debug_is_built)
		warning_add(warnings, "unnamed_pages", "install libdw-dev, and build bbprof again",
			    "this bbprof was built without libdw, so heap and stack pages have no "
			    "names");
	if (session->wants_huge_pages)
		warning_add(warnings, "huge_pages", "expect the call to be faster outside bbprof",
			    "the program asks for huge pages, and was measured with small ones");
	if (!spawn_can_disable_aslr())
		warning_add(
			warnings, "aslr",
			"allow personality(ADDR_NO_RANDOMIZE) in the container's seccomp profile",
			"address randomization cannot be turned off, so stack offsets are "
			"approximate");
}
