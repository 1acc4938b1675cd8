/*
 * Calls work() on memory with MTE tags, and aborts unless the tags are still checked.
 * With an argument, it calls it until that file exists.
 */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "target.h"

#ifdef __aarch64__
#define TAG (5ULL << 56)

static volatile char *cell;

MEASURED static void work(void)
{
	++*cell;
	spin(50000);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	uint64_t override;

	CHECK(page != MAP_FAILED);
	CHECK(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0));
	cell = page + TAG;
	asm volatile(".arch armv8.5-a+memtag\nstg %0, [%0]" : : "r"(cell) : "memory");
	*cell = 1;
	fputs("tagged\n", stderr);
	do {
		work();
		asm volatile("mrs %0, tco" : "=r"(override));
		CHECK(!override);
	} while (argc > 1 && access(argv[1], F_OK));
	return puts("the tags are checked") < 0;
}
#else
int main(void)
{
	return puts("only arm64 has MTE") >= 0;
}
#endif
