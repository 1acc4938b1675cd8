#include "process/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "util/file.h"

/* Limits the groups and folders. At most the original, a snapshot and a trial exist at one time. */
#define SLOTS 4

/*
 * What the watchdog has to clean up. It is in shared memory, so that a change costs no system call.
 * An empty slot is all zeroes.
 */
static struct cleanup_list {
	pid_t groups[SLOTS];
	char folders[SLOTS][PATH_MAX];
} * pending;
static pid_t watchdog;
static int pipe_end = -1; /* write end of a pipe, which the kernel closes when bbprof dies */

static void watch(int end)
{
	char nothing;

	/* A signal to bbprof's whole process group must not reach the watchdog. */
	setsid();
	while (read(end, &nothing, 1))
		;
	for (int i = 0; i < SLOTS; i++) {
		if (pending->groups[i])
			kill(-pending->groups[i], SIGKILL);
	}
	for (int i = 0; i < SLOTS; i++) {
		if (pending->folders[i][0])
			file_remove_tree(pending->folders[i]);
	}
	_exit(0);
}

struct error *watchdog_start(void)
{
	struct cleanup_list *memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (memory == MAP_FAILED)
		return error_system("cannot start a process");
	pending = memory;
	if (pipe2(ends, O_CLOEXEC))
		return error_system("cannot start a process");
	pipe_end = ends[1];
	watchdog = fork();
	if (!watchdog) {
		close(ends[1]);
		watch(ends[0]);
	}

	struct error *error = watchdog < 0 ? error_system("cannot start a process") : NULL;

	close(ends[0]);
	return error;
}

void watchdog_stop(void)
{
	if (watchdog > 0) {
		kill(watchdog, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(watchdog, NULL, 0));
	}
	if (pending)
		munmap(pending, sizeof(*pending));
	cleanup_close(&pipe_end);
	pending = NULL;
	watchdog = 0;
}

static void replace_group(pid_t old, pid_t new)
{
	for (int i = 0; pending && i < SLOTS; i++) {
		if (pending->groups[i] == old) {
			pending->groups[i] = new;
			return;
		}
	}
}

void watchdog_add_group(pid_t group)
{
	replace_group(0, group);
}

void watchdog_forget_group(pid_t group)
{
	replace_group(group, 0);
}

/*
 * Replaces the slot that holds @old with @new. The first byte is written last, so that the watchdog
 * never takes a part of a path for the whole.
 */
static void replace_folder(const char *old, const char *new)
{
	for (int i = 0; pending && i < SLOTS; i++) {
		char *slot = pending->folders[i];

		if (strcmp(slot, old) != 0)
			continue;
		if (*new)
			snprintf(slot + 1, PATH_MAX - 1, "%s", new + 1);
		__atomic_store_n(slot, *new, __ATOMIC_RELEASE);
		return;
	}
}

void watchdog_add_folder(const char *path)
{
	replace_folder("", path);
}

void watchdog_forget_folder(const char *path)
{
	replace_folder(path, "");
}
