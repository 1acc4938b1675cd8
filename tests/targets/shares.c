/*
 * Spends known amounts of CPU time in known functions. Usage: shares [MODE [ARG...]]. Each run adds
 * a line to the file "runs".
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "target.h"

static volatile long returns;

/* It reads the clock seldom, so that nearly all of the time is its caller's own. */
static inline __attribute__((always_inline)) void use_cpu(long us)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		spin(50000);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < us);
}

MEASURED static void often(void)
{
	use_cpu(2000);
}

MEASURED static void once(void)
{
	use_cpu(200000);
}

MEASURED static void tiny(void)
{
	spin(3000);
}

MEASURED static void step(void)
{
	spin(100000);
}

MEASURED static void *repeat(void *calls)
{
	for (long i = 0; i < (long)calls; i++)
		often();
	returns++;
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : NULL;
	FILE *runs = fopen("runs", "a");
	cpu_set_t cpus;
	pthread_t thread;

	CHECK(runs && !sched_getaffinity(0, sizeof(cpus), &cpus));
	fprintf(runs, "%d cores, policy %d\n", CPU_COUNT(&cpus), sched_getscheduler(0));
	fclose(runs);
	if (!mode) {
		repeat((void *)100);
		once();
		for (int i = 0; i < 100000; i++)
			tiny();
	} else if (is(mode, "thread")) {
		CHECK(!pthread_create(&thread, NULL, repeat, (void *)50));
		pthread_join(thread, NULL);
	} else if (is(mode, "exec")) {
		once();
		execv(argv[2], argv + 2);
	} else if (is(mode, "endless")) {
		repeat((void *)INT64_MAX);
	} else if (is(mode, "periodic")) {
		for (int i = 0; i < 1500; i++) {
			step();
			usleep(900);
		}
	} else if (is(mode, "library")) {
		for (int round = 0; round < 10; round++) {
			void *library = dlopen(argv[2], RTLD_NOW);
			double (*function)(double, double) = dlsym(library, "fmod");

			for (int i = 0; i < 5000; i++)
				returns += function(1e300, 3 + i) >= 0;
			dlclose(library);
		}
	} else if (!is(mode, "brief") && !is(mode, "crash")) {
		repeat((void *)50);
	}
	if (is(mode, "crash"))
		abort();
	return is(mode, "fail") ? 3 : 0;
}
