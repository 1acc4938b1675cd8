/*
 * forks HAZARD: the function runs in another process than the one that was started. Before the
 * fork, and in and after the call, the program adds a line to "forks.log".
 */
#include <fcntl.h>
#include <sys/wait.h>

#include "hazard.h"

static void add_line(const char *line)
{
	int fd = open("forks.log", O_WRONLY | O_CREAT | O_APPEND, 0666);

	CHECK(fd >= 0 && dprintf(fd, "%s\n", line) > 0 && !close(fd));
}

MEASURED static void work(void)
{
	add_line("call");
	touch(inside);
}

/* Returns in a new child. The parent ends with that child. */
static void become_worker(void)
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (!child)
		return;
	CHECK(waitpid(child, &status, 0) == child && !status);
	exit(0);
}

int main(int argc, char **argv)
{
	hazard = argv[argc - 1];
	add_line("start");
	if (is("daemon"))
		CHECK(!daemon(1, 1));
	else
		become_worker();
	if (is("grandchild"))
		become_worker();
	if (is("idle"))
		return 0;
	free(strdup(hazard));
	work();
	all_is_well();
	fflush(stdout);
	add_line("end");
	return 0;
}
