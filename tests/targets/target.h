/* What the test programs share. Each checks itself, and calls the function to measure "work". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../bench/workloads/workload.h"

/* No page is larger, so data aligned to this starts a page on every machine. */
#define LARGEST_PAGE 65536

#define CHECK(condition)                                                        \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			abort();                                                \
		}                                                               \
	} while (0)

static inline bool is(const char *mode, const char *name)
{
	return mode && strcmp(mode, name) == 0;
}

/* Takes time in proportion to @rounds, and touches no memory. */
static inline void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		asm volatile("");
}
