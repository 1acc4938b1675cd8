/*
 * c2is [PASSES]
 *
 * Runs through 65 pages of 4 KiB of instructions, again and again. They fit in no first-level
 * cache, so a neighbor that evicts them from a shared one stalls the fetch: a contention-induced
 * instruction stall.
 */
#include "workload.h"

#ifdef __x86_64__
#define FOUR_BYTE_NOP "0x00401f0f"
#else
#define FOUR_BYTE_NOP "0xd503201f"
#endif

/* The alignment and the size leave the return on the 65th page. */
MEASURED __attribute__((aligned(4096))) static void long_function(void)
{
	asm volatile(".fill 65 * 1024 - 4, 4, " FOUR_BYTE_NOP);
}

MEASURED static void c2is(size_t passes)
{
	while (passes--)
		long_function();
}

int main(int argc, char **argv)
{
	c2is(argument(argc, argv, 1, 100, 1000000));
	return 0;
}
