/*
 * lure [PASSES]
 *
 * Misleads a ranking by access count. Each pass reads every word of 16 pages in order, and chases
 * pointers through the lines of 16 more. The chase makes an eighth as many accesses, but depends
 * far more on the cache. Prints the address of the first of these 32 pages.
 */
#include "workload.h"

#define PAGES 16

MEASURED static uint64_t lure(const volatile uint64_t *words, size_t count, const struct link *link,
			      size_t passes)
{
	uint64_t sum = 0;

	for (size_t pass = 0; pass < passes; pass++) {
		for (size_t i = 0; i < count; i++)
			sum += words[i];
		for (size_t i = 0; i < count * sizeof(*words) / LINE_BYTES; i++)
			link = link->next;
	}
	return sum + link->value + 1;
}

int main(int argc, char **argv)
{
	size_t count = (size_t)PAGES * getpagesize() / LINE_BYTES;
	struct link *lines = allocate(2 * count, sizeof(*lines));
	struct link **chain = allocate(count, sizeof(struct link *));
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++)
		chain[i] = &lines[count + i];
	printf("%p\n", (void *)lines);
	return !lure((const uint64_t *)lines, count * LINE_BYTES / sizeof(uint64_t),
		     link_at_random(chain, count, &seed), argument(argc, argv, 1, 200, 1000000));
}
