/*
 * The evictor's loop, judged without a clock. Flushing a line of an absent page faults the page in,
 * so with lines as large as pages, mincore() shows which lines were flushed.
 */
#include <sys/mman.h>

#include "arch/arch.h"
#include "arch/flush_check.h"
#include "backend/evictor.payload.c" // NOLINT(bugprone-suspicious-include)
#include "support.h"

#define LINES_PER_PAGE 4UL
#define PAGES 5UL

static void *map_shared(size_t bytes)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_true(start != MAP_FAILED);
	madvise(start, bytes, MADV_NOHUGEPAGE);
	return start;
}

TEST(every_line_of_the_listed_pages_is_flushed_and_no_other)
{
	require(!cache_is_emulated(), "timing", "an emulator ignores flushes");

	const size_t line = page_bytes(), page = LINES_PER_PAGE * line;
	volatile struct evictor_job *job = map_shared(line);
	volatile uint64_t *list = (volatile uint64_t *)(job + 1);
	char *pages = map_shared(PAGES * page);
	unsigned char present[PAGES * LINES_PER_PAGE];

	*job = (struct evictor_job){ .wanted_state = EVICTOR_FLUSHING,
				     .page_bytes = page,
				     .line_bytes = line,
				     .flush_variant = arch_flush_method().variant,
				     .count = 2 };
	list[0] = (uintptr_t)pages + 3 * page;
	list[1] = (uintptr_t)pages + page;
	if (!fork())
		payload_main((void *)job);
	for (int waited = 0; job->report.state != EVICTOR_FLUSHING; waited++, usleep(1000))
		assert_in_range(waited, 0, 60000);

	assert_int_equal(mincore(pages, PAGES * page, present), 0);
	for (size_t i = 0; i < ARRAY_SIZE(present); i++)
		assert_int_equal(present[i] & 1, i / LINES_PER_PAGE % 2);
}
