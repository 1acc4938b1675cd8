/*
 * promoted KIND [MIB]
 *
 * Has a large index of the given KIND beside a larger stream. The function waits unless the index
 * is advised for huge pages, so that a gain does not depend on this machine's TLB. At the end the
 * program prints which of the two are advised, whether it is traced, and whether its layout is
 * fixed.
 */
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <time.h>

#include "target.h"

#define WAIT_NS 30000000
#define SMALL_BLOCK_BYTES 4000

static char large_variable[8 << 20];
static char *index_middle, *stream, *volatile last_block;
static size_t bytes;
static bool maps_in_call, gains = true;

static bool is_advised(const char *address)
{
	FILE *file = fopen("/proc/self/smaps", "r");
	bool is_inside = false, advised = false;
	char line[512];

	while (file && fgets(line, sizeof(line), file)) {
		char *end;
		uintptr_t start = strtoul(line, &end, 16);

		if (*end == '-')
			is_inside = start <= (uintptr_t)address &&
				    (uintptr_t)address < strtoul(end + 1, NULL, 16);
		advised |= is_inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg");
	}
	if (file)
		fclose(file);
	return advised;
}

__attribute__((noinline)) static char *make(size_t size)
{
	char *block = malloc(size);

	if (!block)
		exit(1);
	*(volatile char *)block = 1;
	last_block = block;
	return block;
}

MEASURED static void work(void)
{
	if (maps_in_call)
		index_middle = make(bytes) + bytes / 2;
	nanosleep(&(struct timespec){ .tv_nsec = gains && is_advised(index_middle) ? WAIT_NS / 10 :
										     WAIT_NS },
		  NULL);
}

static void make_index(const char *kind)
{
	if (strcmp(kind, "variable") == 0) {
		index_middle = large_variable + sizeof(large_variable) / 2;
	} else if (strcmp(kind, "small") == 0) {
		for (size_t i = 0; i < bytes / SMALL_BLOCK_BYTES; i++) {
			char *block = make(SMALL_BLOCK_BYTES);

			index_middle = i == bytes / SMALL_BLOCK_BYTES / 2 ? block : index_middle;
		}
	} else if (strcmp(kind, "remapped") == 0) {
		/* mremap() fails if advice has split the mapping. */
		char *block = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t size = 1 << 20; block != MAP_FAILED && size < bytes; size *= 2)
			block = mremap(block, size, 2 * size, MREMAP_MAYMOVE);
		if (block == MAP_FAILED)
			exit(1);
		index_middle = block + bytes / 2;
	} else if (strcmp(kind, "extended") == 0) {
		/* mremap() also fails if advice has kept two parts from merging. */
		int flags = MAP_PRIVATE | MAP_ANONYMOUS, prot = PROT_READ | PROT_WRITE;
		char *block = mmap(NULL, bytes + (1 << 20), prot, flags, -1, 0);

		CHECK(block != MAP_FAILED && !munmap(block + bytes, 1 << 20));
		CHECK(mmap(block + bytes, 1 << 20, prot, flags | MAP_FIXED, -1, 0) != MAP_FAILED);
		block = mremap(block, bytes + (1 << 20), 2 * bytes, MREMAP_MAYMOVE);
		CHECK(block != MAP_FAILED);
		index_middle = block + bytes / 2;
	} else if (strcmp(kind, "doubled") == 0) {
		for (size_t size = 256 << 10; size <= bytes; size *= 2)
			index_middle = make(size) + size / 2;
	} else if (!maps_in_call) {
		index_middle = make(bytes) + bytes / 2;
	}
}

static bool is_traced(void)
{
	char text[4096] = "";
	FILE *file = fopen("/proc/self/status", "r");

	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		exit(1);
	fclose(file);
	return !strstr(text, "TracerPid:\t0\n");
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "block";

	bytes = argument(argc, argv, 2, 8, 1024) << 20;
	maps_in_call = strcmp(kind, "inside") == 0;
	gains = strcmp(kind, "idle") != 0;
	make_index(kind);
	stream = make(3 * bytes);
	work();
	printf("index %d, stream %d, traced %d, fixed %d\n", is_advised(index_middle),
	       is_advised(stream + bytes), is_traced(),
	       (personality(0xffffffff) & ADDR_NO_RANDOMIZE) || getenv("MALLOC_MMAP_MAX_") ||
		       prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0));
	return 0;
}
