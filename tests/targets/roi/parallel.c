/* Threads and processes. */
#include <pthread.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "expect.h"

#define THREADS 4
#define WORDS 50000L
#define ROUNDS 20

static void *marked(void *words)
{
	for (int round = 0; round < ROUNDS; round++) {
		BBPROF_ROI_BEGIN("each");
		other_fill(words, WORDS);
		BBPROF_ROI_END("each");
	}
	return NULL;
}

static void *unmarked(void *words)
{
	other_fill(words, WORDS);
	return words;
}

APART static void run_threads(void *(*work)(void *), long *words)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, words + i * WORDS));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static int standard(void *words)
{
	other_fill(words, WORDS);
	return -7;
}

static void standard_thread(long *words)
{
	thrd_t thread;
	int result = 0;

	REGION("c11", 0, 8 * WORDS, CHECK(thrd_create(&thread, standard, words) == thrd_success),
	       CHECK(thrd_join(thread, &result) == thrd_success && result == -7));
}

static void team(long *words)
{
	for (int round = 0; round < 2 * ROUNDS; round++) {
		if (round % 2) {
#pragma omp parallel for num_threads(THREADS)
			for (int i = 0; i < THREADS; i++)
				other_fill(words + i * WORDS, 1);
			continue;
		}
		BBPROF_ROI_BEGIN("team");
#pragma omp parallel for num_threads(THREADS)
		for (int i = 0; i < THREADS; i++)
			other_fill(words + i * WORDS, WORDS);
		BBPROF_ROI_END("team");
	}
	expect("team", "bytes_written", 8 * WORDS * THREADS * ROUNDS);
	expect("team", "calls", ROUNDS);
#ifdef _OPENMP
	expect("team", "threads", THREADS);
#endif
}

static void processes(long *words)
{
	int status = 1;

	BBPROF_ROI_BEGIN("forked");
	other_fill(words, 1);

	pid_t child = fork();

	/* Both at once, so that a shared counter would lose some. */
	for (long i = 0; i < 1000000; i++)
		((volatile long *)words)[hidden(0)] = i;
	BBPROF_ROI_END("forked");
	if (!child)
		_exit(0);
	CHECK(waitpid(child, &status, 0) == child && !status);
	expect_bytes("forked", 0, 8 * 2000001);
	expect("forked", "threads", 2);
	expect("forked", "calls", 1);
}

int main(void)
{
	long *words = new_words(THREADS * WORDS);

	processes(words);
	run_threads(marked, words);
	expect_bytes("each", 0, 8 * WORDS * THREADS * ROUNDS);
	expect("each", "threads", THREADS);
	expect("each", "calls", (long)THREADS * ROUNDS);
	REGION("spawning", 0, 8 * WORDS * THREADS, run_threads(unmarked, words));
	expect("spawning", "threads", THREADS + 1);
	standard_thread(words);
	team(words);
	return 0;
}
