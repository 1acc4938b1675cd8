#include "process/front_end.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/signals.h"

/* Limits one sleep, and so the delay in noticing a Ctrl-C that arrives just before it. */
#define MAX_SLEEP_NS (100 * NS_PER_MS)

static pid_t front_end;

__attribute__((noreturn)) static void relay_until_end(pid_t child)
{
	int status, passed = 0;

	while (waitpid(child, &status, WNOHANG) != child) {
		/* A second interrupt ends the front end, while the child still cleans up. */
		struct error *second = signals_check_second();

		if (second) {
			status = signals_interrupted();
			break;
		}
		if (!passed && (passed = signals_interrupted()))
			kill(child, passed);
		signals_await_child(MAX_SLEEP_NS);
	}
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
}

struct error *front_end_split(void)
{
	fflush(NULL);
	front_end = getpid();

	pid_t child = fork();

	if (child < 0) {
		front_end = 0;
		return error_system("cannot start a process");
	}
	if (child)
		relay_until_end(child);
	setsid();
	prctl(PR_SET_NAME, "live-tracer");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	front_end_exit_if_gone();
	return NULL;
}

void front_end_exit_if_gone(void)
{
	if (front_end && getppid() != front_end)
		_exit(STATUS_FAILED);
}
