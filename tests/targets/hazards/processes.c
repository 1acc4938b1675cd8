/* processes before|inside HAZARD: children, signals and sandboxes. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "hazard.h"

static volatile sig_atomic_t seen[NSIG];

static void work(int risky);

static void count(int signal)
{
	seen[signal]++;
}

static void await_child(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
	      WEXITSTATUS(status) == 42);
	CHECK(seen[SIGCHLD]);
}

static void stop_until_continued(void)
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		for (;; usleep(2000))
			kill(parent, SIGCONT);
	}
	raise(SIGSTOP);
	CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child && seen[SIGCONT]);
}

static void start_sandbox(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }));
}

static void take_risk(void)
{
	if (is("fork")) {
		pid_t child = fork();

		if (!child) {
			work(0);
			_exit(42);
		}
		await_child(child);
	}
	if (is("vfork")) {
		/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): the hazard itself */
		pid_t child = vfork();

		if (!child)
			_exit(42);
		await_child(child);
	}
	if (is("system"))
		CHECK(system("exit 42") == 42 << 8); /* NOLINT(cert-env33-c): the hazard itself */
	if (is("trap"))
		CHECK(!raise(SIGTRAP) && seen[SIGTRAP] == 1);
	if (is("timer")) {
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 1000 } }, NULL);
		while (!seen[SIGALRM])
			;
	}
	if (is("stop"))
		stop_until_continued();
	if (is("seccomp"))
		start_sandbox();
	if (is("undumpable"))
		CHECK(!prctl(PR_SET_DUMPABLE, 0, 0, 0, 0));
}

MEASURED static void work(int risky)
{
	if (risky)
		take_risk();
	touch(inside);
}

int main(int argc, char **argv)
{
	const int handled[] = { SIGCHLD, SIGTRAP, SIGALRM, SIGCONT };
	int before = strcmp(argv[1], "before") == 0;
	sigset_t mask;

	hazard = argv[argc - 1];
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		signal(handled[i], count);
	sigemptyset(&mask);
	if (is("blocked"))
		sigaddset(&mask, SIGTRAP);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (before)
		take_risk();
	work(!before);
	sigprocmask(SIG_SETMASK, NULL, &mask);
	CHECK(sigismember(&mask, SIGTRAP) == is("blocked"));
	sigprocmask(SIG_UNBLOCK, &mask, NULL);
	seen[SIGTRAP] = 0;
	CHECK(!raise(SIGTRAP) && seen[SIGTRAP] == 1);
	return all_is_well();
}
