/*
 * Built with --roi inside --throttle. Stands in for the runtime's idling by the linker's --wrap,
 * and prints how often each kind of code came there.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORDS 8000

static volatile long words[WORDS];
static char bytes[1 << 20];
static atomic_long rests;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __real_bbprof_rt_idle(void);
void __wrap_bbprof_rt_idle(void);

/* It lies outside of the regions, and so is not throttled itself. */
void __wrap_bbprof_rt_idle(void)
{
	__real_bbprof_rt_idle();
	rests++;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((noinline)) static void *scan(void *nothing)
{
	for (int i = 0; i < WORDS; i++)
		(void)words[i];
	return nothing;
}

__attribute__((noinline)) static void inside(int way, size_t length)
{
	pthread_t thread;

	if (way == 0)
		scan(NULL);
	if (way == 1 && !pthread_create(&thread, NULL, scan, NULL))
		pthread_join(thread, NULL);
	if (way == 2)
		memset(bytes, 1, length);
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	(void)argv;
	scan(NULL);
	printf("outside %ld\n", atomic_exchange(&rests, 0));
	inside(argc - 1, 0);
	printf("callee %ld\n", atomic_exchange(&rests, 0));
	inside(argc, 0);
	printf("thread %ld\n", atomic_exchange(&rests, 0));

	long start_us = now_us();

	inside(argc + 1, sizeof(bytes) / (size_t)argc);
	printf("fill %ld\n", now_us() - start_us);
	return bytes[sizeof(bytes) - 1] != 1;
}
