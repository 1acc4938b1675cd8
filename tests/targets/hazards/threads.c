/* work() on another thread, on several at once, and with workers of its own. */
#include <pthread.h>
#include <sched.h>

#include "hazard.h"

#define THREADS 3

static pthread_barrier_t barrier;
static int done;

static void *help(void *unused)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	if (is("everywhere"))
		CHECK(!sched_setaffinity(0, sizeof(all), &all));
	touch(inside);
	__atomic_fetch_add(&done, 1, __ATOMIC_SEQ_CST);
	return unused;
}

static void in_threads(void *(*function)(void *), int count)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, function, NULL));
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

MEASURED static void work(void)
{
	if (is("workers") || is("everywhere")) {
		in_threads(help, THREADS);
	} else if (is("openmp")) {
#pragma omp parallel num_threads(THREADS)
		help(NULL);
	} else {
		/* No call returns before all have begun. */
		if (is("together"))
			pthread_barrier_wait(&barrier);
		help(NULL);
	}
}

static void *call_work(void *unused)
{
	work();
	CHECK(done);
	return unused;
}

int main(int argc, char **argv)
{
	hazard = argv[argc - 1];
	pthread_barrier_init(&barrier, NULL, THREADS);
	if (is("other") || is("together"))
		in_threads(call_work, is("other") ? 1 : THREADS);
	else
		work();
	CHECK(done == (is("other") ? 1 : THREADS));
	return all_is_well();
}
