/*
 * indexed [INDEX_KIB STREAM_KIB LOOKUPS CALLS [index|all]]
 *
 * Each call makes dependent look-ups in an index, and reads all of a stream. A large index gains
 * from huge pages, and a small one from cache colors that the stream keeps out of. The last
 * argument asks for huge pages by hand. It prints the mean time of a call in ns, and the KiB in
 * huge pages.
 */
#include <sys/mman.h>
#include <time.h>

#include "workload.h"

#define HUGE_BYTES (2U << 20)

static volatile uint64_t sink;

__attribute__((noinline)) static void *make(size_t bytes, int wants_huge_pages)
{
	void *block = wants_huge_pages ? aligned_alloc(HUGE_BYTES, bytes) : malloc(bytes);

	if (!block || (wants_huge_pages && madvise(block, bytes, MADV_HUGEPAGE)))
		exit(1);
	return memset(block, 0, bytes);
}

MEASURED static uint64_t indexed(const struct link *index, size_t links, size_t lookups,
				 const struct link *stream, size_t lines)
{
	static uint64_t seed;
	uint64_t sum = 0;

	for (size_t i = 0; i < lookups; i++) {
		seed += index[(uint64_t)next_random(&seed) * links >> 31].value;
		sum += seed;
	}
	for (size_t i = 0; i < lines; i++)
		sum += stream[i].value;
	return sum;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static long huge_kib(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[200];
	long kib = 0;

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "AnonHugePages:", 14) == 0)
			kib = strtol(line + 14, NULL, 10);
	}
	if (file)
		fclose(file);
	return kib;
}

int main(int argc, char **argv)
{
	size_t index_bytes = argument(argc, argv, 1, 65536, 1 << 22) << 10;
	size_t stream_bytes = argument(argc, argv, 2, 131072, 1 << 22) << 10;
	size_t lookups = argument(argc, argv, 3, 200000, 1 << 30),
	       calls = argument(argc, argv, 4, 5, 1 << 20);
	const char *by_hand = argc > 5 ? argv[5] : "";
	struct link *index = make(index_bytes, *by_hand);
	struct link *stream = make(stream_bytes, strcmp(by_hand, "all") == 0);
	double total_ns = 0;

	for (size_t call = 0; call < calls; call++) {
		double start_ns = now_ns();

		sink = indexed(index, index_bytes / LINE_BYTES, lookups, stream,
			       stream_bytes / LINE_BYTES);
		total_ns += now_ns() - start_ns;
	}
	printf("%.0f %ld\n", total_ns / (double)calls, huge_kib());
	free(index);
	free(stream);
	return 0;
}
