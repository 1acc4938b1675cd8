/*
 * indifferent
 *
 * Touches 100 heap pages once each, and then computes in registers. No placement of its data can
 * change its runtime, so a profile that finds a significant page there is wrong.
 */
#include "workload.h"

#define PAGES 100
#define ROUNDS 400000

MEASURED static uint64_t indifferent(const volatile unsigned char *bytes, size_t page_bytes)
{
	uint64_t state = 1;

	for (size_t page = 0; page < PAGES; page++)
		state += bytes[page * page_bytes];
	for (size_t round = 0; round < ROUNDS; round++)
		state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
	return state;
}

int main(void)
{
	unsigned char *bytes = allocate(PAGES, getpagesize());

	printf("%llu\n", (unsigned long long)indifferent(bytes, getpagesize()));
	free(bytes);
	return 0;
}
