/*
 * Causes a known amount of memory traffic or page faults, to check a regulator against. Prints the
 * amount, the seconds that it took, and the highest rate over any 100 ms.
 *
 *   spender loop BYTES      one loop without calls, so it cannot measure the highest rate
 *   spender read|copy BYTES
 *   spender threads BYTES   three threads read a third each
 *   spender forks BYTES     three child processes read a third each
 *   spender faults COUNT    touches new pages
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORDS (8UL << 20)
#define STEP_WORDS 4096UL
#define STEP_PAGES 16
#define WORKERS 3
#define WINDOW_MS 100
#define MOST_MS 100000

static uint64_t *words, amount;
static _Atomic uint64_t *spent_in_ms;
static volatile uint64_t sink;
static double start_s;

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *map(size_t bytes, int flags)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

static void note(uint64_t spent)
{
	spent_in_ms[(size_t)((now_s() - start_s) * 1e3) % MOST_MS] += spent;
}

static void loop(void)
{
	const uint64_t *from = words;
	uint64_t sum = 0, count = amount / sizeof(*from);

	for (uint64_t i = 0; i < count; i++)
		sum += from[i % WORDS];
	sink = sum;
}

static void read_bytes(uint64_t bytes)
{
	for (uint64_t done = 0; done < bytes / sizeof(*words); done += STEP_WORDS) {
		const uint64_t *from = words + done % WORDS;
		uint64_t sum = 0;

		for (size_t i = 0; i < STEP_WORDS; i++)
			sum += from[i];
		sink = sum;
		note(STEP_WORDS * sizeof(*words));
	}
}

static void copy(void)
{
	for (uint64_t done = 0; done < amount / 2 / sizeof(*words); done += STEP_WORDS) {
		uint64_t *from = words + done % (WORDS / 2);

		memcpy(from + WORDS / 2, from, STEP_WORDS * sizeof(*words));
		note(2 * STEP_WORDS * sizeof(*words));
	}
}

static void *work(void *unused)
{
	read_bytes(amount / WORKERS);
	return unused;
}

static void threads(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

static void forks(void)
{
	for (int i = 0; i < WORKERS; i++) {
		if (!fork())
			_exit(work(NULL) != NULL);
	}
	for (int status; wait(&status) > 0;) {
		if (status)
			abort();
	}
}

static void faults(void)
{
	size_t page_bytes = (size_t)getpagesize();
	volatile char *pages = map(STEP_PAGES * page_bytes, MAP_PRIVATE);

	for (uint64_t done = 0; done < amount; done += STEP_PAGES) {
		for (size_t i = 0; i < STEP_PAGES; i++)
			pages[i * page_bytes] = 1;
		madvise((char *)pages, STEP_PAGES * page_bytes, MADV_DONTNEED);
		note(STEP_PAGES);
	}
}

static void read_all(void)
{
	read_bytes(amount);
}

static double worst_per_s(double seconds)
{
	uint64_t sum = 0, most = 0;

	for (size_t ms = 0; ms < MOST_MS && (double)ms < seconds * 1e3; ms++) {
		sum += spent_in_ms[ms] - (ms >= WINDOW_MS ? spent_in_ms[ms - WINDOW_MS] : 0);
		most = sum > most ? sum : most;
	}
	return (double)most * 1e3 / WINDOW_MS;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*spend)(void);
	} ways[] = { { "loop", loop },	     { "read", read_all }, { "copy", copy },
		     { "threads", threads }, { "forks", forks },   { "faults", faults } };

	for (size_t i = 0; argc == 3 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		amount = (uint64_t)strtod(argv[2], NULL);
		/* MAP_POPULATE prefaults these, so nothing is spent before the clock starts. */
		words = map(ways[i].spend == faults ? 1 : WORDS * sizeof(*words),
			    MAP_PRIVATE | MAP_POPULATE);
		spent_in_ms = map(MOST_MS * sizeof(*spent_in_ms), MAP_SHARED | MAP_POPULATE);
		start_s = now_s();
		ways[i].spend();

		double seconds = now_s() - start_s;

		printf("%llu %.6f %.0f\n", (unsigned long long)amount, seconds,
		       worst_per_s(seconds));
		return 0;
	}
	fputs("usage: spender loop|read|copy|threads|forks|faults AMOUNT\n", stderr);
	return 2;
}
