/* Prints how many nanoseconds a cache line takes from core 0 to core 1 and back. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#define TRIPS 50000

static _Alignas(128) atomic_int turn;

static void *play(void *side)
{
	int own = side != NULL;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(own, &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (int trip = 0; trip < TRIPS; trip++) {
		while (turn != own)
			;
		turn = !own;
	}
	return NULL;
}

int main(void)
{
	struct timespec start, end;
	pthread_t other;

	if (pthread_create(&other, NULL, play, &end))
		return 1;
	clock_gettime(CLOCK_MONOTONIC, &start);
	play(NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n",
	       (1e9 * (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec)) /
		       TRIPS);
	return pthread_join(other, NULL);
}
