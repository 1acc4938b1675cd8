/*
 * work() uses pages of every kind, and the program prints a sum of their contents. If there is a
 * file "watched", it waits for a witness at each stage.
 */
#include "placed.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static __attribute__((aligned(LARGEST_PAGE))) char table[GROUP_PAGES * LARGEST_PAGE];
static volatile struct mailbox *mailbox;
static bool watched;

static void reach(enum stage stage)
{
	for (mailbox->stage = watched ? stage : STAGE_NONE; mailbox->stage;)
		usleep(500);
}

static char *map(uintptr_t address, size_t pages)
{
	char *start = mmap((void *)address, pages * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED && (!address || start == (char *)address));
	return start;
}

MEASURED static void long_code(void)
{
#ifdef __x86_64__
	asm volatile(".fill 10 * 1024, 4, 0x00401f0f");
#else
	asm volatile(".fill 10 * 4096, 4, 0xd503201f");
#endif
}

/* Every word counts, so a page that was copied wrongly changes the output. */
MEASURED static uint64_t stir(int groups)
{
	uint64_t sum = 1;

	for (int group = 0; group < groups; group++) {
		uint64_t *words = (uint64_t *)mailbox->groups[group];

		for (size_t i = 0;
		     group != GROUP_TEXT && i < GROUP_PAGES * getpagesize() / sizeof(*words); i++)
			sum = sum * 31 + (words[i] += next_random(&sum));
	}
	long_code();
	return sum;
}

MEASURED static uint64_t work(void)
{
	mailbox->groups[GROUP_LATE] = (uintptr_t)map(0, GROUP_PAGES);

	uint64_t sum = stir(GROUPS);

	reach(STAGE_INSIDE);
	return sum;
}

int main(void)
{
	size_t page_bytes = getpagesize();
	char stack[(GROUP_PAGES + 1) * LARGEST_PAGE];
	int gate[2];

	watched = !access("watched", F_OK);
	mailbox = (struct mailbox *)map(MAILBOX, 1);
	mailbox->groups[GROUP_HEAP] = (uintptr_t)allocate(GROUP_PAGES, page_bytes);
	mailbox->groups[GROUP_STACK] = (uintptr_t)memset(
		stack + LARGEST_PAGE - (uintptr_t)stack % page_bytes, 0, GROUP_PAGES * page_bytes);
	mailbox->groups[GROUP_DATA] = (uintptr_t)table;
	mailbox->groups[GROUP_TEXT] = ((uintptr_t)long_code / page_bytes + 1) * page_bytes;
	mailbox->groups[GROUP_ANON] = (uintptr_t)map(0, GROUP_PAGES);
	stir(GROUP_LATE);
	reach(STAGE_BEFORE);
	printf("%llx\n", (unsigned long long)work());
	reach(STAGE_AFTER);

	/* A write after a fork takes the writer to a new frame, unless its page is pinned. */
	CHECK(!pipe(gate));
	if (!fork())
		_exit(close(gate[1]) || read(gate[0], stack, 1));
	printf("%llx\n", (unsigned long long)stir(GROUPS));
	reach(STAGE_FORKED);
	CHECK(!close(gate[1]) && wait(NULL) > 0);
	return 0;
}
