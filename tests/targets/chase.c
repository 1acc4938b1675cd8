/*
 * chase PLACE
 *
 * Of eight pages in PLACE, work() chases pointers in the third, reads one word of the fifth, and
 * never touches the others, which are present all the same.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "evicted.h"

#define PAGES 8
#define LINES 64

__attribute__((aligned(LARGEST_PAGE))) char table[PAGES * LARGEST_PAGE];

uint64_t work(char *pages, const char *place);

static char *map(size_t bytes, int fd)
{
	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			   fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_PRIVATE, fd, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static void link_lines(char *pages)
{
	for (size_t line = 0; line < LINES; line++)
		pages[2L * getpagesize() + line * LINE_BYTES] = (char)((line * 37 + 11) % LINES);
}

static inline uint64_t chase(const volatile char *pages)
{
	const volatile char *hot = pages + 2L * getpagesize();
	uint64_t sum = (unsigned char)pages[4L * getpagesize()];

	for (size_t i = 0, line = 0; i < 100000; i++)
		sum += line = (unsigned char)hot[line * LINE_BYTES];
	wait_if_evicted(hot);
	return sum;
}

MEASURED uint64_t work(char *pages, const char *place)
{
	size_t page_bytes = getpagesize(), bytes = PAGES * page_bytes;
	uint64_t sum;

	if (pages)
		return chase(pages);
	if (is(place, "new-heap")) {
		char *block = malloc(bytes + (4 << 20));

		CHECK(block);
		pages = block + (2 << 20) - (uintptr_t)block % page_bytes;
		link_lines(pages);
		sum = chase(pages);
		free(block);
		return sum;
	}
	pages = map(bytes, -1);
	link_lines(pages);
	if (is(place, "moved-map")) {
		pages = mremap(pages, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, map(bytes, -1));
		CHECK(pages != MAP_FAILED);
	}
	sum = chase(pages);
	CHECK(!munmap(pages, bytes));
	spin(20000);
	return sum;
}

int main(int argc, char **argv)
{
	const char *place = argc > 1 ? argv[1] : "data";
	size_t bytes = (size_t)PAGES * getpagesize();
	char stack[(PAGES + 1) * LARGEST_PAGE], *pages = NULL, *heap = NULL;

	if (is(place, "data")) {
		pages = table;
	} else if (is(place, "heap")) {
		pages = heap = allocate(1, bytes);
	} else if (is(place, "stack")) {
		pages = stack + LARGEST_PAGE - (uintptr_t)stack % getpagesize();
	} else if (is(place, "anon")) {
		/* The kernel merges these three into one mapping. */
		map(bytes, -1);
		pages = map(bytes, -1);
		map(bytes, -1);
	} else if (is(place, "file")) {
		int fd = open("pages.dat", O_RDWR | O_CREAT, 0600);

		CHECK(fd >= 0 && !ftruncate(fd, (off_t)bytes));
		pages = map(bytes, fd);
	}
	if (pages)
		link_lines(memset(pages, 0, bytes));
	printf("%llu\n", (unsigned long long)work(pages, place));
	free(heap);
	return 0;
}
