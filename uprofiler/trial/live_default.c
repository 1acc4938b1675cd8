/* Decides whether live trials should replace another method. live_trials.h declares the function.
 */
#include <math.h>

#include "ptrace/breakpoint.h"
#include "stats/summary.h"
#include "target/nonlocal_exit.h"
#include "trial/session.h"
#include "util/proc.h"

/* Live trials become the default for a program that makes this many calls, at least at this rate.
 */
#define MIN_CALLS 1500
#define MIN_CALLS_PER_S 400.0
/* The count goes on to this many if they come within this time. The rate may lag by the same time.
 */
#define MAX_COUNTED_CALLS 5000
#define COUNTING_GRACE_NS (300 * NS_PER_MS)
/* The other methods cannot time a call below this on any machine. */
#define MIN_CALL_NS 5e3
/* A function whose first call, with its page faults, takes longer than this is not short. */
#define MAX_FIRST_CALL_NS 100e3
#define TIMED_CALLS 15

/* Returns the time of the shortest call that the other methods can measure here. */
static double shortest_call_ns(const struct target *target)
{
	double stop_ns = target_overhead_ns(target, &(struct stopwatch){ .trap_stops = 1 });

	return fmax(MIN_CALL_NS, MIN_CALL_PER_OVERHEAD * stop_ns);
}

/* Returns the median time of the next few calls of @run, which is at an entry; or INFINITY. */
static double time_some_calls(struct run *run)
{
	double ns[TIMED_CALLS];

	for (size_t i = 0; i < ARRAY_SIZE(ns); i++) {
		struct error *error = calls_make(run, NULL);

		ns[i] = target_elapsed_ns(run->target, &run->tracee.stopwatch);
		error = error ?: nonlocal_exit_forget(run) ?: run_to_entry(run, NULL);
		if (error) {
			error_free(error);
			return INFINITY;
		}
	}
	return summary_median(ns, ARRAY_SIZE(ns));
}

/*
 * Takes the calling thread past the entry. The other @callers are paused meanwhile, since they
 * would make calls unseen and keep the core for a whole time slice.
 */
static struct error *pass_entry(struct run *run, thread_list *callers)
{
	bool is_known = false;

	vec_each(tid, callers) {
		is_known |= *tid == run->tid;
		TRY(tracee_pause(&run->tracee, *tid));
	}
	if (!is_known)
		vec_push(callers, run->tid);
	run->in_call = false;
	return breakpoint_step(&run->tracee, run->tid);
}

/* Counts the calls of @run, which is at an entry, for as long as they come often. */
static size_t count_calls(struct run *run)
{
	uint64_t start_ns = clock_now_ns();
	thread_list callers AUTO_VEC = { 0 };
	remote_addr outer_sp = 0;
	struct error *error = NULL;
	pid_t outer_tid = 0;
	size_t count = 0;

	while (!error && count < MAX_COUNTED_CALLS &&
	       (count < MIN_CALLS || clock_now_ns() - start_ns < COUNTING_GRACE_NS)) {
		/* A call deeper in the same stack may be a recursive one. */
		if (run->tid != outer_tid || arch_sp(&run->entry) >= outer_sp) {
			outer_tid = run->tid;
			outer_sp = arch_sp(&run->entry);
			count++;
		}
		run->tracee.deadline_ns = start_ns + COUNTING_GRACE_NS +
					  (uint64_t)((double)count / MIN_CALLS_PER_S * NS_PER_S);
		error = pass_entry(run, &callers) ?: run_to_entry(run, NULL);
	}
	/* The count holds however the run has ended. */
	error_free(error);
	return count;
}

static struct error *count_in_trial(struct session *session, struct trial *trial)
{
	struct run *run = &trial->run;

	run->tracee.deadline_ns = clock_now_ns() + COUNTING_GRACE_NS;
	TRY(nonlocal_exit_forget(run));
	if (session->restart_reason || time_some_calls(run) < shortest_call_ns(run->target))
		session->live_trials.expected_calls = count_calls(run);
	return NULL;
}

bool live_trials_are_better(struct session *session)
{
	uint64_t *count = &session->live_trials.expected_calls;

	if (!session->target.spec.may_go_live || session->original.tracee.is_real ||
	    session->target.follows_forks ||
	    (!session->restart_reason && session->discovery.call_ns > MAX_FIRST_CALL_NS))
		return false;
	session_run_past_call(session, count_in_trial);
	if (*count < MIN_CALLS) {
		*count = 0;
		return false;
	}
	if (!session->restart_reason)
		session->restart_reason = xasprintf("a call takes less than %.0f us",
						    shortest_call_ns(&session->target) / NS_PER_US);
	return true;
}
