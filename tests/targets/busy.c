/*
 * busy [leaderless]
 *
 * Threads call work() all the time, signal each other and count in pages that are being moved.
 * The program checks that no count and no signal was lost, and that nobody traces it in the end.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "target.h"

#define THREADS 3
#define PAGES 16

static __attribute__((aligned(LARGEST_PAGE))) atomic_long counts[PAGES][LARGEST_PAGE / 8];
static atomic_long calls, sent, received;
static atomic_int running = THREADS;

static void count_signal(int signal)
{
	received += signal == SIGUSR1;
}

MEASURED static void work(void)
{
	for (int page = 0; page < PAGES; page++)
		counts[page][0]++;
}

static bool is_traced(void)
{
	FILE *file = fopen("/proc/thread-self/status", "r");
	char text[1024] = "";

	CHECK(file && fread(text, 1, sizeof(text) - 1, file) && !fclose(file));
	return !strstr(text, "TracerPid:\t0\n");
}

static void *run(void *patience)
{
	for (long left = (long)patience; left; left--) {
		work();
		calls++;
		sent += !raise(SIGUSR1);
		if (left == 1 && !getenv("BUSY_ENDS_TRACED") && is_traced())
			left++;
	}
	if (--running)
		return NULL;
	for (int page = 0; page < PAGES; page++)
		CHECK(counts[page][0] == calls);
	CHECK(sent == received);
	puts("consistent");
	exit(7);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	signal(SIGUSR1, count_signal);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&thread, NULL, run, (void *)100L));
	if (argc > 1 && is(argv[1], "leaderless"))
		syscall(SYS_exit, 0);
	for (;;)
		pause();
}
