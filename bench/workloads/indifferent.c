/*
 * indifferent compute|wait
 *
 * Touches 100 heap pages once each. Then it computes in registers, so that only its code matters,
 * or it waits until a millisecond has passed, as a control loop does, so that no page matters.
 * A profile that finds any other page significant is wrong.
 */
#include <time.h>

#include "workload.h"

#define PAGES 100
#define ROUNDS 400000
#define PERIOD_NS 1000000

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

MEASURED static uint64_t indifferent(const volatile unsigned char *bytes, size_t page_bytes,
				     int waits)
{
	uint64_t end_ns = waits ? now_ns() + PERIOD_NS : 0, state = 1;

	for (size_t page = 0; page < PAGES; page++)
		state += bytes[page * page_bytes];
	while (waits && now_ns() < end_ns)
		;
	for (size_t round = waits ? 0 : ROUNDS; round; round--)
		state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
	return state;
}

int main(int argc, char **argv)
{
	unsigned char *bytes = allocate(PAGES, getpagesize());
	int waits = argc > 1 && strcmp(argv[1], "wait") == 0;

	printf("%llu\n", (unsigned long long)indifferent(bytes, getpagesize(), waits));
	free(bytes);
	return 0;
}
