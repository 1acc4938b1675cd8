#include "util/signals.h"

#include <time.h>

#include "util/clock.h"

/*
 * Signals within this time of the first count as one interrupt, because timeout(1) and a shell that
 * hangs up each send two.
 */
#define SAME_REQUEST_NS (100 * NS_PER_MS)

static const int managed_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ };

static volatile sig_atomic_t interrupted, count, repeated;
static uint64_t first_ns;
static bool acknowledged;

static void on_interrupt(int signal)
{
	uint64_t now_ns = clock_now_ns();

	first_ns = count ? first_ns : now_ns;
	repeated |= signal != SIGHUP && now_ns - first_ns > SAME_REQUEST_NS;
	interrupted = signal;
	count++;
}

void signals_install(struct signal_state *inherited)
{
	sigset_t child;

	sigemptyset(&inherited->ignored);
	for (size_t i = 0; i < ARRAY_SIZE(managed_signals); i++) {
		struct sigaction action = { .sa_handler = on_interrupt }, old;

		sigaction(managed_signals[i], NULL, &old);
		if (old.sa_handler == SIG_IGN)
			sigaddset(&inherited->ignored, managed_signals[i]);

		/*
		 * SIGPIPE and SIGXFSZ are ignored so that a failed write is reported as an error.
		 * SIGHUP stays ignored under nohup.
		 */
		if (managed_signals[i] == SIGPIPE || managed_signals[i] == SIGXFSZ ||
		    (managed_signals[i] == SIGHUP && old.sa_handler == SIG_IGN))
			action.sa_handler = SIG_IGN;
		else if (managed_signals[i] == SIGCHLD)
			action.sa_handler = SIG_DFL;
		sigaction(managed_signals[i], &action, NULL);
	}
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &inherited->blocked);
}

void signals_restore(const struct signal_state *inherited)
{
	for (size_t i = 0; i < ARRAY_SIZE(managed_signals); i++)
		signal(managed_signals[i],
		       sigismember(&inherited->ignored, managed_signals[i]) ? SIG_IGN : SIG_DFL);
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

static struct error *fail_if(bool condition)
{
	if (!condition)
		return NULL;
	return error_because(CAUSE_INTERRUPTED, error_new(STATUS_FAILED, NULL, "interrupted"));
}

struct error *signals_check(void)
{
	return fail_if(acknowledged ? repeated : count);
}

struct error *signals_check_second(void)
{
	return fail_if(repeated);
}

void signals_acknowledge(void)
{
	acknowledged = count;
}

void signals_defer_suspension(bool deferred)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigprocmask(deferred ? SIG_BLOCK : SIG_UNBLOCK, &stop, NULL);
}

bool signals_suspension_is_pending(void)
{
	sigset_t pending;

	return !sigpending(&pending) && sigismember(&pending, SIGTSTP);
}

bool signals_await_child(uint64_t limit_ns)
{
	struct timespec limit = clock_timespec(limit_ns);
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	return sigtimedwait(&child, NULL, &limit) == SIGCHLD;
}

bool signals_interrupt_is_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return count || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}
