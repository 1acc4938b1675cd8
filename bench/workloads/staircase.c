/*
 * staircase [PASSES]
 *
 * Reads one word of every line of 100 heap pages. After each fifth of the passes it drops 20 more
 * pages from the front, so the five groups are read in the ratio 1:2:3:4:5.
 */
#include "workload.h"

#define PAGES 100
#define STEPS 5

MEASURED static uint64_t staircase(const volatile uint64_t *words, size_t page_words, size_t passes)
{
	uint64_t sum = 0;

	for (size_t step = 0; step < STEPS; step++) {
		for (size_t pass = 0; pass < passes / STEPS; pass++) {
			for (size_t i = step * (PAGES / STEPS) * page_words; i < PAGES * page_words;
			     i += LINE_BYTES / sizeof(*words))
				sum += words[i];
		}
	}
	return sum;
}

int main(int argc, char **argv)
{
	size_t page_words = getpagesize() / sizeof(uint64_t);
	uint64_t *words = allocate(PAGES * page_words, sizeof(*words));

	for (size_t i = 0; i < PAGES * page_words; i++)
		words[i] = i;
	printf("%llu\n", (unsigned long long)staircase(words, page_words,
						       argument(argc, argv, 1, 1000, 1000000)));
	free(words);
	return 0;
}
