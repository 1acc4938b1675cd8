/*
 * whole HAZARD: a program for measuring the whole run. It touches "inside" before main() and
 * "after" as late as it can, and adds a line to "whole.log".
 */
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hazard.h"

__attribute__((constructor)) static void begin(void)
{
	touch(inside);
}

static void end(void)
{
	all_is_well();
	fflush(stdout);
}

static void *exit_from_thread(void *unused)
{
	(void)unused;
	exit(0);
}

int main(int argc, char **argv)
{
	FILE *log = fopen("whole.log", "a");
	pthread_t thread;

	hazard = argv[argc - 1];
	CHECK(log && fputs("ran\n", log) >= 0 && !fclose(log) && !atexit(end));
	if (is("thread"))
		CHECK(!pthread_create(&thread, NULL, exit_from_thread, NULL) &&
		      !pthread_join(thread, NULL));
	if (is("raw")) {
		end();
		syscall(SYS_exit, 0);
	}
	if (is("child"))
		CHECK(!system("exit 0")); /* NOLINT(cert-env33-c): the hazard itself */
	if (is("effect"))
		syscall(SYS_unshare, 0);
	/* The sandbox drops a change of a file's mode. */
	if (is("picky")) {
		struct stat status;

		return chmod(".", 0711) || stat(".", &status) || (status.st_mode & 0777) != 0711;
	}
	return 0;
}
