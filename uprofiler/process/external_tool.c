#include "process/external_tool.h"

#include <errno.h>
#include <sys/wait.h>

#include "process/spawn.h"

int tool_run(const char *const *argv, const int fds[3], const struct signal_state *signals)
{
	struct program program = { (char *)argv[0], .argv.at = (char **)argv,
				   .environment.at = environ, .signals = signals };
	CLEANUP(spawn_deinit) struct spawn spawn = { 0 };
	struct error *error = spawn_init(&spawn, &program,
					 &(struct spawn_spec){ .fds = { fds[0], fds[1], fds[2] } });
	int status = -1;

	error_free(error);
	spawn_release(&spawn);
	while (spawn.pid && waitpid(spawn.pid, &status, 0) < 0 && errno == EINTR)
		kill(spawn.pid, SIGKILL);
	return status;
}
