/* bystander plain|stop|wait|direct|rseq: does something beside work() that a tracer could upset. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "target.h"

static __attribute__((aligned(LARGEST_PAGE))) volatile char table[4 * LARGEST_PAGE];
static int wake[2];

MEASURED static void work(void)
{
	for (int page = 0; page < 4; page++)
		table[(long)page * getpagesize()]++;
}

static void *await_input(void *unused)
{
	struct epoll_event event = { .events = EPOLLIN };
	int waiter = epoll_create1(0);

	CHECK(!epoll_ctl(waiter, EPOLL_CTL_ADD, wake[0], &event) &&
	      epoll_wait(waiter, &event, 1, -1) == 1);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	pthread_t thread = 0;

	/* A pipe has the flag of direct I/O on any file system. */
	CHECK(!pipe2(wake, is(mode, "direct") ? O_DIRECT : 0));
	memset((char *)table, 1, sizeof(table));
	if (is(mode, "rseq") && !syscall(SYS_rseq, memset((char *)table + 256, 0, 64), 64, 0, 0))
		puts("extended rseq");
	if (is(mode, "wait")) {
		CHECK(!pthread_create(&thread, NULL, await_input, NULL));
		usleep(200000);
	}
	work();
	if (is(mode, "stop"))
		raise(SIGSTOP);
	usleep(thread ? 100000 : 0);
	CHECK(write(wake[1], "", 1) == 1 && (!thread || !pthread_join(thread, NULL)));
	printf("%d\n", getpid());
	return 0;
}
