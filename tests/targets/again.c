/*
 * again plain|heap|map|syscall|stray
 *
 * work() returns 42 if it finds the process as main() left it, and then leaves it otherwise.
 */
#include <sys/mman.h>
#include <sys/stat.h>

#include "target.h"

#define BLOCK_BYTES (1 << 20)
#define STRAY_PAGES 61

static volatile uint8_t calls, strays[STRAY_PAGES][LARGEST_PAGE];

static uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t value;

	asm volatile("mrs %0, cntvct_el0" : "=r"(value));
	return value;
#endif
}

MEASURED static long work(const char *mode, double half)
{
	long sum = calls++;
	volatile uint8_t *block = NULL;

	if (is(mode, "heap"))
		block = sbrk(BLOCK_BYTES);
	if (is(mode, "map"))
		block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);
	if (is(mode, "syscall"))
		umask(0);
	if (block)
		sum += block[BLOCK_BYTES / 2]++;
	for (size_t i = 0; i < STRAY_PAGES; i++)
		sum += strays[i][0];
	if (is(mode, "stray"))
		strays[ticks() % STRAY_PAGES][0] = 1;
	return sum + (long)(2 * half);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; i < STRAY_PAGES; i++)
		strays[i][0] = 0;
	CHECK(work(argv[argc - 1], 21) == 42);
	return 0;
}
