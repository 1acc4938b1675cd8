#include "process/untimed_child.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "process/terminal.h"

struct error *child_init(struct child *child, const struct child_spec *spec)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_FREE char *no_leak_check =
		xasprintf("LSAN_OPTIONS=%s:detect_leaks=0", getenv("LSAN_OPTIONS") ?: "");
	struct spawn_spec spawn = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
				    spec->cpus,
				    .filter = spec->filter };

	*child = (struct child){ 0 };
	TRY(program_init(&child->program, spec->program, spec->args, spec->startup));
	if (spec->traced)
		program_set_variable(&child->program, no_leak_check, true);
	if (spec->variable)
		program_set_variable(&child->program, spec->variable, true);
	if (spec->output == CHILD_OUTPUT_TO_ERRORS)
		spawn.fds[STDOUT_FILENO] = STDERR_FILENO;
	for (int fd = 0; spec->output == CHILD_OUTPUT_DROPPED && fd < 3; fd++)
		spawn.fds[fd] = null;
	return spawn_init(&child->spawn, &child->program, &spawn);
}

bool child_pass_signal(struct child *child)
{
	int signal = signals_interrupted();

	if (child->signals == signals_count())
		return false;
	child->signals = signals_count();
	/*
	 * The program decides when it ends. A Ctrl-C from the terminal has reached it already, and
	 * it may take a second SIGINT as a request to abort.
	 */
	if (signal != SIGINT || !terminal_is_foreground(getpgrp()))
		kill(child->spawn.pid, signal);
	return true;
}

void child_deinit(struct child *child)
{
	spawn_deinit(&child->spawn);
	program_deinit(&child->program);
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
