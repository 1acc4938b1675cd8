#include "regulator/job_control.h"

#include <pthread.h>

#include "util/clock.h"

/* How long the program's other tasks get to finish their handlers and stop, after the first. */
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
	struct job_control job_control = { 0 };
	sigset_t stops = stop_signals();

	pthread_sigmask(SIG_BLOCK, &stops, &job_control.saved_mask);
	return job_control;
}

bool job_control_serve(struct job_control *job_control, const struct ptrace_throttle *throttle)
{
	sigset_t stops = stop_signals(), pending;
	bool first_stopped = throttle->ended, all_stopped = true;

	sigpending(&pending);
	sigandset(&pending, &pending, &stops);
	vec_each(task, &throttle->tracee.tasks) {
		first_stopped |= task->in_group_stop && task->tid == throttle->tracee.pid;
		all_stopped &= task->in_group_stop;
	}
	if (sigisemptyset(&pending) || !first_stopped) {
		job_control->stopped_since_ns = 0;
		return !sigisemptyset(&pending);
	}
	job_control->stopped_since_ns = job_control->stopped_since_ns ?: clock_now_ns();
	if (all_stopped || clock_now_ns() > job_control->stopped_since_ns + GRACE_NS) {
		pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
		pthread_sigmask(SIG_BLOCK, &stops, NULL);
	}
	return true;
}

/* Restores the signal mask. Discards pending stop signals first, since the program ignored them. */
void job_control_end(const struct job_control *job_control)
{
	sigset_t stops = stop_signals();

	while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &job_control->saved_mask, NULL);
}
