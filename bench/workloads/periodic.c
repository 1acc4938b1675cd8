/*
 * A control loop with a period of 1 ms, whose task changes. In the middle third of its calls it
 * only computes, and in the others it sums the next 2 MiB of a large table.
 *
 *   periodic [CALLS [MEBIBYTES]]
 */
#include <time.h>

#include "workload.h"

#define SLICE_LINES ((2UL << 20) / LINE_BYTES)
#define PERIOD_NS 1000000

MEASURED static uint64_t periodic(const struct link *slice)
{
	uint64_t sum = 0, state = 1;

	for (size_t i = 0; i < SLICE_LINES; i++)
		sum += slice ? slice[i].value : next_random(&state) * next_random(&state);
	return sum;
}

int main(int argc, char **argv)
{
	size_t calls = argument(argc, argv, 1, 3000, 1UL << 40);
	size_t slices = (argument(argc, argv, 2, 256, 1 << 16) + 1) / 2;
	struct link *table = allocate(slices * SLICE_LINES, sizeof(*table));
	struct timespec due;
	uint64_t sum = 0;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (size_t call = 0; call < calls; call++) {
		sum += periodic(3 * call / calls == 1 ? NULL : table + call % slices * SLICE_LINES);
		due.tv_sec += (due.tv_nsec + PERIOD_NS) / 1000000000;
		due.tv_nsec = (due.tv_nsec + PERIOD_NS) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	printf("%llu\n", (unsigned long long)sum);
	free(table);
	return 0;
}
