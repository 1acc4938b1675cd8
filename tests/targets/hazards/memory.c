/* work() on a table of 4 pages from each kind of memory. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "hazard.h"

#define PAGES 4
#define HUGE_BYTES (4 << 20)

static volatile char *table;
static size_t bytes;

static void *map(size_t length, int flags, int fd)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

MEASURED static void *make_table(void *unused)
{
	if (is("file")) {
		int fd = open("table.bin", O_RDWR | O_CREAT, 0600);

		CHECK(!ftruncate(fd, (off_t)bytes));
		table = map(bytes, 0, fd);
	} else if (is("huge")) {
		table = map(HUGE_BYTES, MAP_ANONYMOUS, -1);
		madvise((void *)table, HUGE_BYTES, MADV_HUGEPAGE);
	} else if (is("passing")) {
		table = map(bytes, MAP_ANONYMOUS, -1);
	} else {
		table = aligned_alloc(getpagesize(), bytes);
	}
	CHECK(table);
	return unused;
}

MEASURED static void work(void)
{
	char line[8] = "";

	if (is("passing"))
		make_table(NULL);
	for (size_t at = 0; at < bytes; at += getpagesize())
		touch(table + at);
	if (is("passing"))
		CHECK(!munmap((void *)table, bytes));
	if (is("input"))
		CHECK(fgets(line, sizeof(line), stdin) && strcmp(line, "piped\n") == 0);
	if (is("output")) {
		FILE *file = fopen("memory.out", "w");

		CHECK(file && fputs("whole", file) >= 0 && !fclose(file));
	}
	touch(inside);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	hazard = argv[argc - 1];
	bytes = (size_t)PAGES * getpagesize();
	if (is("arena"))
		CHECK(!pthread_create(&thread, NULL, make_table, NULL) &&
		      !pthread_join(thread, NULL));
	else if (!is("passing"))
		make_table(NULL);
	/* Only reserved, so that it needs no huge page. A kernel may have none of it. */
	if (is("hugetlb") &&
	    mmap(NULL, HUGE_BYTES, PROT_READ,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		return 77;
	work();
	return all_is_well();
}
