/*
 * effects [no-overwrite] MODE
 *
 * work() depends on something that a fork shares or lacks, or under "print" and "lookup" only
 * seems to. A run that ends writes "begin work end" to effects.out, and to standard output.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "target.h"

static const char *mode;
static volatile int *cell, flag;
static int out, channel[2];
static pid_t pid;

static void *answer(void *unused)
{
	while (flag != 1)
		usleep(100);
	flag = 2;
	return unused;
}

static void on_alarm(int signal)
{
	flag = signal;
}

static void read_own_file(int fd)
{
	char text[6];

	CHECK(read(fd, text, sizeof(text)) == sizeof(text) && memcmp(text, "begin ", 6) == 0);
	close(fd);
}

MEASURED static void work(void)
{
	spin(50000);
	CHECK(write(STDOUT_FILENO, "work ", 5) == 5);
	if (is(mode, "write"))
		CHECK(write(out, "work ", 5) == 5);
	if (is(mode, "read") || is(mode, "pipe"))
		read_own_file(channel[0]);
	if (is(mode, "lookup"))
		read_own_file(open("effects.out", O_RDONLY));
	if (cell)
		CHECK(++*cell == 8);
	if (is(mode, "pid"))
		CHECK(getpid() == pid);
	if (is(mode, "thread")) {
		for (flag = 1; flag != 2;)
			;
	}
	/* These are cachestat() and mseal(), and may fail. */
	if (is(mode, "new-calls")) {
		syscall(451, -1, NULL, NULL, 0);
		syscall(462, NULL, 0, 0);
	}
	while (is(mode, "timer") && !flag)
		;
}

static void make_cell(int flags, int advice)
{
	cell = mmap(NULL, sizeof(*cell), PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
	CHECK(cell != MAP_FAILED && !madvise((void *)cell, sizeof(*cell), advice));
	*cell = 7;
}

static void set_up(void)
{
	pthread_t thread;

	pid = getpid();
	if (is(mode, "daemon") && !fork()) {
		setsid();
		/* It ends by itself only once a run has ended. */
		while (lseek(out, 0, SEEK_CUR) < 14)
			usleep(10000);
		_exit(0);
	}
	if (is(mode, "read"))
		channel[0] = open("effects.out", O_RDONLY);
	if (is(mode, "pipe"))
		CHECK(!pipe(channel) && write(channel[1], "begin ", 6) == 6 && !close(channel[1]));
	if (is(mode, "shared"))
		make_cell(MAP_SHARED, MADV_NORMAL);
	if (is(mode, "wipeonfork"))
		make_cell(MAP_PRIVATE, MADV_WIPEONFORK);
	if (is(mode, "dontfork"))
		make_cell(MAP_PRIVATE, MADV_DONTFORK);
	if (is(mode, "thread"))
		CHECK(!pthread_create(&thread, NULL, answer, NULL));
	if (is(mode, "posix-timer") || is(mode, "deleted-timer")) {
		timer_t timers[2];

		CHECK(!timer_create(CLOCK_MONOTONIC, NULL, &timers[0]) &&
		      !timer_create(CLOCK_MONOTONIC, NULL, &timers[1]) && !timer_delete(timers[1]));
		CHECK(is(mode, "posix-timer") || !timer_delete(timers[0]));
	}
	if (is(mode, "timer")) {
		signal(SIGALRM, on_alarm);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 5000 }, { 0, 5000 } }, NULL);
	}
}

int main(int argc, char **argv)
{
	mode = argv[argc - 1];
	out = open("effects.out", O_WRONLY | O_CREAT | (argc > 2 ? O_EXCL : O_TRUNC), 0600);
	if (out < 0)
		return 1;
	CHECK(write(out, "begin ", 6) == 6 && write(STDOUT_FILENO, "begin ", 6) == 6);
	set_up();
	work();
	if (!is(mode, "write"))
		CHECK(write(out, "work ", 5) == 5);
	CHECK(write(out, "end", 3) == 3 && write(STDOUT_FILENO, "end", 3) == 3);
	return 0;
}
