/*
 * haystack [PAGES HOT]
 *
 * Reads every line of a large buffer once. Between two pages, it follows a chain of pointers that
 * runs through a few hot pages, which lie at random in the same buffer. Prints their indices.
 */
#include "workload.h"

#define LINKS_PER_PAGE 32

MEASURED static uint64_t haystack(const struct link *lines, size_t pages, size_t page_lines,
				  const struct link *link)
{
	uint64_t sum = 0;

	for (size_t page = 0; page < pages; page++) {
		for (size_t i = 0; i < page_lines; i++)
			sum += lines[page * page_lines + i].value;
		for (size_t i = 0; i < LINKS_PER_PAGE; i++)
			link = link->next;
	}
	return sum + link->value;
}

int main(int argc, char **argv)
{
	size_t pages = argument(argc, argv, 1, 65536, 1 << 22);
	size_t hot = argument(argc, argv, 2, 32, pages), page_lines = getpagesize() / LINE_BYTES;
	struct link *lines = allocate(pages * page_lines, sizeof(*lines));
	struct link **chain = allocate(hot * page_lines, sizeof(struct link *));
	uint64_t seed = 1;

	for (size_t found = 0; found < hot;) {
		size_t page = next_random(&seed) % pages;

		if (lines[page * page_lines].value++)
			continue;
		printf("%zu\n", page);
		for (size_t i = 0; i < page_lines; i++)
			chain[found * page_lines + i] = &lines[page * page_lines + i];
		found++;
	}

	struct link *start = link_at_random(chain, hot * page_lines, &seed);

	free(chain);
	return !haystack(lines, pages, page_lines, start);
}
