/* Shared by the workloads of traffic.py. Each prepares its data, then runs argv[1] rounds. */
#pragma once

#include <bbprof/roi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline uint32_t random_next(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(state >> 33);
}

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Runs each round as a code region, then prints the total nanoseconds and a checksum. */
#define RUN_ROUNDS(argc, argv, round)                                                  \
	do {                                                                           \
		long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;                \
		uint64_t check = 0;                                                    \
		double start_ns = now_ns();                                            \
		for (long done = 0; done < rounds; done++) {                           \
			BBPROF_ROI_BEGIN("round");                                     \
			check += (uint64_t)(round);                                    \
			BBPROF_ROI_END("round");                                       \
			__asm__ volatile("" : : : "memory");                           \
		}                                                                      \
		printf("%.0f %llu\n", now_ns() - start_ns, (unsigned long long)check); \
	} while (0)
