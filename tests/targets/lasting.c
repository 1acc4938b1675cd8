/* lasting MODE: a program whose one real run is easy to disturb. It writes "whole" to lasting.out.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

#include "target.h"

static const char *mode;

static void note(const char *name)
{
	close(creat(name, 0600));
}

MEASURED static void work(void)
{
	struct timespec now;

	spin(100000);
	if (is(mode, "slow"))
		usleep(400000);
	if (!is(mode, "rare"))
		return;
	for (int i = 0; i < 6; i++)
		getppid();
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (now.tv_nsec / 1000 % 4 == 0)
		dprintf(open("rare.log", O_WRONLY | O_CREAT | O_APPEND, 0600), "slow\n");
}

/* The child's SIGCHLD is ignored, and so must not end the wait. */
static void wait_while_a_child_exits(void)
{
	struct epoll_event event;

	if (!fork()) {
		usleep(50000);
		_exit(0);
	}
	CHECK(epoll_wait(epoll_create1(0), &event, 1, 300) == 0);
}

/* Nor must it end a write that waits for its reader. */
static void write_while_a_child_exits(void)
{
	static char data[1 << 20];
	int ends[2];

	CHECK(!pipe(ends));
	for (int reads = 0; reads < 2; reads++) {
		if (fork())
			continue;
		close(ends[1]);
		usleep(reads ? 200000 : 50000);
		while (reads && read(ends[0], data, sizeof(data)) > 0)
			;
		_exit(0);
	}
	CHECK(write(ends[1], data, sizeof(data)) == sizeof(data));
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void start_workers(void)
{
	if (!fork())
		idle(NULL);
	note("started");
	pause();
}

/* Leaves a child behind that counts standard input once the file "go" exists. */
static void count_input_later(void)
{
	size_t count = 0;

	if (fork())
		return;
	while (access("go", F_OK))
		usleep(1000);
	while (getchar() != EOF)
		count++;
	dprintf(open("done", O_WRONLY), "%zu", count);
	_exit(0);
}

int main(int argc, char **argv)
{
	FILE *out = fopen("lasting.out", "w");
	pthread_t thread;

	mode = argv[argc - 1];
	for (int left = is(mode, "threads") ? 200 : is(mode, "few-threads") ? 50 : 0; left; left--)
		CHECK(!pthread_create(&thread, NULL, idle, NULL));
	if (is(mode, "late"))
		usleep(1200000);
	for (int left = is(mode, "allocations") ? 2000000 : is(mode, "late"); left; left--) {
		void *volatile block = malloc(16);

		free(block);
	}
	/* As the shadow memory of a sanitizer. */
	if (is(mode, "reserve"))
		*(char *)mmap(NULL, 1UL << 44, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) = 1;
	if (is(mode, "epoll"))
		wait_while_a_child_exits();
	work();
	if (is(mode, "epoll"))
		wait_while_a_child_exits();
	if (is(mode, "write"))
		write_while_a_child_exits();
	if (is(mode, "orphan"))
		count_input_later();
	if (is(mode, "workers"))
		start_workers();
	if (is(mode, "gate")) {
		note("started");
		while (access("go", F_OK))
			usleep(1000);
	}
	/* It leaves the flush to exit(). */
	return !out || fputs("whole", out) < 0;
}
