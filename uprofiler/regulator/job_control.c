#include "regulator/job_control.h"

#include <pthread.h>

#include "util/clock.h"

/* For the others to finish their handlers, if they are to stop at all. */
#define GRACE_NS (200 * NS_PER_MS)

static sigset_t stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	return set;
}

struct job_control job_control_begin(void)
{
	struct job_control suspension = { 0 };
	sigset_t stops = stop_signals();

	pthread_sigmask(SIG_BLOCK, &stops, &suspension.usual);
	return suspension;
}

bool job_control_serve(struct job_control *suspension,
		       const struct ptrace_throttle *ptrace_throttle)
{
	sigset_t stops = stop_signals(), pending;
	bool first = ptrace_throttle->ended, all = true;

	sigpending(&pending);
	sigandset(&pending, &pending, &stops);
	vec_each(task, &ptrace_throttle->tracee.tasks) {
		first |= task->in_group_stop && task->tid == ptrace_throttle->tracee.pid;
		all &= task->in_group_stop;
	}
	if (sigisemptyset(&pending) || !first) {
		suspension->since_ns = 0;
		return !sigisemptyset(&pending);
	}
	suspension->since_ns = suspension->since_ns ?: clock_now_ns();
	if (all || clock_now_ns() > suspension->since_ns + GRACE_NS) {
		pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
		pthread_sigmask(SIG_BLOCK, &stops, NULL);
	}
	return true;
}

/* One that the program has ignored must not stop bbprof now. */
void job_control_end(const struct job_control *suspension)
{
	sigset_t stops = stop_signals();

	while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &suspension->usual, NULL);
}
