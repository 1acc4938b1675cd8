// owned [thread]: work() touches the middle of blocks that were allocated in many ways.
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "marks.h"

#define NO_TAIL_CALL(value)                    \
	({                                     \
		auto kept = (value);           \
		asm volatile("" : "+r"(kept)); \
		(char *)kept;                  \
	})

static size_t bytes;
static char *blocks[9];
static std::vector<char> items;

extern "C" {
KEPT void *xmalloc(size_t size)
{
	return NO_TAIL_CALL(malloc(size));
}
KEPT char *by_wrapper()
{
	return NO_TAIL_CALL(xmalloc(bytes));
}
KEPT char *by_new()
{
	return NO_TAIL_CALL(new char[bytes]);
}
KEPT char *by_zeroing()
{
	return NO_TAIL_CALL(calloc(bytes / 8, 8));
}
KEPT char *by_growth()
{
	return NO_TAIL_CALL(realloc(malloc(8), bytes));
}
KEPT char *by_map()
{
	return NO_TAIL_CALL(
		mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
KEPT char *freed_again()
{
	return NO_TAIL_CALL(malloc(4 * bytes));
}
KEPT char *inside()
{
	return NO_TAIL_CALL(malloc(bytes));
}

KEPT char *by_vector()
{
	items.resize(bytes);
	return items.data();
}

KEPT char *aligned()
{
	void *block;

	return posix_memalign(&block, 4096, bytes) ? nullptr : (char *)block;
}

KEPT char *small_nodes()
{
	char *first = NO_TAIL_CALL(malloc(200));

	for (size_t sum = 0; sum < bytes; sum += 200)
		NO_TAIL_CALL(malloc(200));
	return first;
}

KEPT void work(volatile char *callers)
{
	volatile char own[4 * LARGEST_PAGE];

	for (char *block : blocks)
		block[bytes / 2] = 1;
	inside()[bytes / 2] = 1;
	own[sizeof(own) / 2] = callers[2 * LARGEST_PAGE];
}
}

static void *allocate_all(void *)
{
	char *(*const makers[])() = { small_nodes, by_wrapper, by_new,	  by_zeroing,
				      by_growth,   by_map,     by_vector, aligned };

	free(freed_again());
	for (size_t i = 0; i < 9; i++)
		blocks[i] = makers[i % 8]();
	return nullptr;
}

int main(int argc, char **)
{
	volatile char local[4 * LARGEST_PAGE];
	pthread_t thread;

	bytes = 4L * getpagesize();
	local[2 * LARGEST_PAGE] = 1;
	if (argc == 1)
		allocate_all(nullptr);
	else if (pthread_create(&thread, nullptr, allocate_all, nullptr) ||
		 pthread_join(thread, nullptr))
		return 1;
	work(local);
	return 0;
}
