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
	/* SIGTTOU would otherwise stop a background process that calls tcsetpgrp(). */
	sighandler_t old_handler = signal(SIGTTOU, SIG_IGN);
	bool passed = terminal >= 0 && tcgetpgrp(terminal) == from && !tcsetpgrp(terminal, to);

	signal(SIGTTOU, old_handler);
	return passed;
}
