/*
 * crowd [watchdog]: threads allocate blocks all at once, and work() touches each. The watchdog ends
 * the program if it is stopped often, as a timer would, but whatever the machine's speed.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "marks.h"

#define THREADS 4
#define BLOCKS 25
#define MAX_STOPS 500

static char *volatile blocks[THREADS][BLOCKS];
static pthread_barrier_t barrier;

KEPT static void *fill(void *row)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < BLOCKS; i++)
		((char *volatile *)row)[i] = malloc(2L * getpagesize());
	return NULL;
}

KEPT static void work(void)
{
	for (int i = 0; i < THREADS * BLOCKS; i++)
		blocks[i / BLOCKS][i % BLOCKS][getpagesize()] = 1;
}

static void check_stops(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	for (int i = 0; i < MAX_STOPS; i++) {
		void *volatile block = malloc(1);

		free(block);
	}
	getrusage(RUSAGE_THREAD, &after);
	if (after.ru_nvcsw - before.ru_nvcsw > MAX_STOPS)
		abort();
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc > 1 && argv[1][0] == 'w')
		check_stops();
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, fill, (void *)blocks[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	work();
	return 0;
}
