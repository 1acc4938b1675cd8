#include "process/terminal.h"

#include <fcntl.h>
#include <signal.h>

#include "util/alloc.h"

static int open_terminal(void)
{
	return open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
}

bool terminal_is_foreground(pid_t group)
{
	AUTO_CLOSE int terminal = open_terminal();

	return terminal >= 0 && tcgetpgrp(terminal) == group;
}

bool terminal_pass(pid_t from, pid_t to)
{
	AUTO_CLOSE int terminal = open_terminal();
	/* A background process would otherwise be stopped for this. */
	sighandler_t usual = signal(SIGTTOU, SIG_IGN);
	bool passed = terminal >= 0 && tcgetpgrp(terminal) == from && !tcsetpgrp(terminal, to);

	signal(SIGTTOU, usual);
	return passed;
}
