/* Handles its own signals around and inside work(), and has a child that calls work() too. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static volatile sig_atomic_t seen[NSIG];
static volatile char *guarded;

static void count(int signal)
{
	seen[signal]++;
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call */
	if (signal == SIGSEGV && mprotect((void *)guarded, 1, PROT_READ | PROT_WRITE))
		_exit(1);
}

MEASURED static void work(void)
{
	spin(50000);
	guarded[0] = 1;
}

static void run_child(void)
{
	int status;
	pid_t child = fork();

	if (!child) {
		work();
		_exit(42);
	}
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
	      WEXITSTATUS(status) == 42);
}

int main(void)
{
	const int handled[] = { SIGUSR1, SIGTRAP, SIGSEGV, SIGCHLD };

	guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		signal(handled[i], count);
	raise(SIGUSR1);
	raise(SIGTRAP);
	run_child();
	work();
	raise(SIGTRAP);
	CHECK(seen[SIGUSR1] == 1 && seen[SIGTRAP] == 2 && seen[SIGSEGV] == 1 && seen[SIGCHLD] == 1);
	CHECK(wait(NULL) < 0);
	puts("all signals arrived");
	return 0;
}
