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

struct suspension suspension_begin(void)
{
	struct suspension suspension = { 0 };
	sigset_t stops = stop_signals();

	pthread_sigmask(SIG_BLOCK, &stops, &suspension.usual);
	return suspension;
}

bool suspension_serve(struct suspension *suspension, const struct leash *leash)
{
	sigset_t stops = stop_signals(), pending;
	bool first = leash->ended, all = true;

	sigpending(&pending);
	sigandset(&pending, &pending, &stops);
	vec_each(task, &leash->tracee.tasks) {
		first |= task->in_group_stop && task->tid == leash->tracee.pid;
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
void suspension_end(const struct suspension *suspension)
{
	sigset_t stops = stop_signals();

	while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &suspension->usual, NULL);
}
