#include "util/signals.h"

#include <time.h>

#include "util/clock.h"

static const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ };

static volatile sig_atomic_t interrupted, count;

static void on_interrupt(int signal)
{
	interrupted = signal;
	count++;
}

void signals_take(struct signal_state *inherited)
{
	sigset_t child;

	sigemptyset(&inherited->ignored);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++) {
		struct sigaction action = { .sa_handler = on_interrupt }, old;

		sigaction(taken[i], NULL, &old);
		if (old.sa_handler == SIG_IGN)
			sigaddset(&inherited->ignored, taken[i]);

		/* A failed write is reported as an error, and nohup stays in force. */
		if (taken[i] == SIGPIPE || taken[i] == SIGXFSZ ||
		    (taken[i] == SIGHUP && old.sa_handler == SIG_IGN))
			action.sa_handler = SIG_IGN;
		else if (taken[i] == SIGCHLD)
			action.sa_handler = SIG_DFL;
		sigaction(taken[i], &action, NULL);
	}
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &inherited->blocked);
}

void signals_restore(const struct signal_state *inherited)
{
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		signal(taken[i], sigismember(&inherited->ignored, taken[i]) ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited->blocked, NULL);
}

int signals_interrupted(void)
{
	return interrupted;
}

int signals_count(void)
{
	return count;
}

struct error *signals_check(void)
{
	if (!interrupted)
		return NULL;
	return error_because(CAUSE_INTERRUPTED, error_new(STATUS_FAILED, NULL, "interrupted"));
}

bool signals_await_child(uint64_t limit_ns)
{
	struct timespec limit = clock_timespec(limit_ns);
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	return sigtimedwait(&child, NULL, &limit) == SIGCHLD;
}
