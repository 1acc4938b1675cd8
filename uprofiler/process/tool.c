#include "process/tool.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

int tool_run(const char *const *argv, const int fds[3], const struct signal_state *signals)
{
	pid_t pid = fork();
	int status = 0;

	if (!pid) {
		if (signals)
			signals_restore(signals);
		for (int fd = 0; fd < 3; fd++)
			dup2(fds[fd], fd);
		execv(argv[0], (char *const *)argv);
		_exit(127);
	}
	if (pid < 0)
		return -1;
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		kill(pid, SIGKILL);
	return status;
}
