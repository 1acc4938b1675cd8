/*
 * The driver for kernels with PREM memory and compute phases. It repeats a kernel, prints the runs
 * per second and the share of lines fetched while holding the token, and checks the result against
 * plain loops. $BBPROF_THROTTLE sets how fast a kernel fetches without the token.
 *
 *   KERNEL [MILLISECONDS [TOKEN]]
 */
#pragma once

#include <bbprof/prem.h>
#include <time.h>

#include "workload.h"

/* Returns random whole numbers, whose floating-point sums are exact in any order. */
static inline double *make_numbers(size_t count, uint64_t seed)
{
	double *numbers = allocate(count, sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = next_random(&seed) % 16;
	return numbers;
}

static inline double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline int run_phased(int argc, char **argv, void (*kernel)(struct bbprof_prem *),
			     bool (*is_right)(void))
{
	double length = (double)argument(argc, argv, 1, 1000, 3600000) / 1000, rounds = 0;
	struct bbprof_prem prem;
	int error = bbprof_prem_open(&prem, argc > 2 ? argv[2] : "bench");

	if (error) {
		fprintf(stderr, "cannot open the token: %s\n", strerror(error));
		return 2;
	}

	double start = seconds();

	do {
		kernel(&prem);
		rounds++;
	} while (seconds() < start + length);
	printf("%g %g\n", rounds / (seconds() - start),
	       (double)prem.held_lines / (double)(prem.held_lines + prem.throttled_lines));
	bbprof_prem_close(&prem);
	return !is_right();
}
