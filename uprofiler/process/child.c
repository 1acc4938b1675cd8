#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "platform/capability.h"
#include "process/terminal.h"

static bool redirect(enum child_output output)
{
	if (output == CHILD_OUTPUT_DROPPED) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		return null >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
		       dup2(null, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0;
	}
	return output == CHILD_OUTPUT_PASSED || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

static void tell(int gate, int number)
{
	send(gate, &number, sizeof(number), MSG_NOSIGNAL);
}

/* Returns 0 if the other side has no more to say. */
static int hear(int gate)
{
	int number = 0;

	return TEMP_FAILURE_RETRY(read(gate, &number, sizeof(number))) > 0 ? number : 0;
}

/* Returns only on failure. bbprof may have threads, so everything here is async-signal-safe. */
static void become_program(const struct child_spec *spec, const struct launcher *launcher,
			   char *const *environment, cap_t caps, int gate)
{
	if (!redirect(spec->output) || !capability_become(caps) ||
	    (spec->cpus && sched_setaffinity(0, sizeof(*spec->cpus), spec->cpus)))
		return;
	tell(gate, -1);
	if (!hear(gate))
		return;
	signals_restore(launcher->signals);
	if (spec->sandbox && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
			      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				      SECCOMP_FILTER_FLAG_SPEC_ALLOW, &spec->filter)))
		return;
	execve(launcher->path, launcher->argv.at, environment);
}

static bool is_replaced(const char *variable, const char *setting)
{
	return setting && strncmp(variable, setting, strcspn(setting, "=") + 1) == 0;
}

/* The user's, with the spec's variable and with @another, either of which may be NULL. */
static char **environment_of(const struct child_spec *spec, char *another)
{
	VEC(char *) environment = { 0 };

	for (char **variable = spec->inheritance->environment; *variable; variable++) {
		if (!is_replaced(*variable, spec->variable) && !is_replaced(*variable, another))
			vec_push(&environment, *variable);
	}
	if (another)
		vec_push(&environment, another);
	vec_push(&environment, spec->variable);
	vec_push(&environment, NULL);
	return environment.at;
}

struct error *child_init(struct child *child, const struct child_spec *spec)
{
	int pair[2];

	*child = (struct child){ .gate = -1 };
	TRY(launcher_init(&child->launcher, spec->program, spec->args, spec->inheritance));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_system("cannot start %s", child->launcher.path);

	if (spec->sandbox)
		descriptors_rewind(&spec->sandbox->shared);

	AUTO_FREE char *no_leak_check = spec->traced ? xasprintf("LSAN_OPTIONS=%s:detect_leaks=0",
								 getenv("LSAN_OPTIONS") ?: "") :
						       NULL;
	AUTO_FREE char **environment = environment_of(spec, no_leak_check);
	cap_t caps = capability_of_user();

	child->gate = pair[0];
	child->pid = fork();
	if (!child->pid) {
		close(pair[0]);
		become_program(spec, &child->launcher, environment, caps, pair[1]);
		tell(pair[1], errno);
		_exit(STATUS_USAGE);
	}

	int number = child->pid < 0 ? errno : 0;

	cap_free(caps);
	close(pair[1]);
	errno = number ?: hear(child->gate);
	return errno < 0 ? NULL : error_system("cannot start %s", child->launcher.path);
}

void child_release(struct child *child)
{
	tell(child->gate, 1);
}

struct error *child_check(struct child *child)
{
	errno = hear(child->gate);
	if (!errno)
		return NULL;
	return error_errno(STATUS_USAGE,
			   errno == ENOEXEC ?
				   "start a program of another architecture through its emulator" :
				   "check that it runs on its own",
			   "cannot run %s", child->launcher.path);
}

/* The program decides when it ends. Ctrl-C has reached it already, and a second may mean more. */
bool child_pass_signal(struct child *child)
{
	int signal = signals_interrupted();

	if (child->signals == signals_count())
		return false;
	child->signals = signals_count();
	if (signal != SIGINT || !terminal_is_foreground(getpgrp()))
		kill(child->pid, signal);
	return true;
}

void child_deinit(struct child *child)
{
	if (child->launcher.path)
		cleanup_close(&child->gate);
	launcher_deinit(&child->launcher);
	*child = (struct child){ 0 };
}

int child_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

struct error *child_pass_status(int exit_status)
{
	if (!exit_status)
		return NULL;
	return error_because(CAUSE_PASSED_ON,
			     error_new((enum status)exit_status, NULL, "the program has failed"));
}
