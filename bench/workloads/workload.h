/* What the workloads share. Each is one file, whose measured function has the file's name. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE_BYTES 64

/* Stops the compiler from inlining or cloning a function, so that bbprof finds it by name. */
#ifdef __clang__
#define MEASURED __attribute__((noinline))
#else
#define MEASURED __attribute__((noipa))
#endif

/* Returns zeroed heap memory that starts on a page boundary. */
static inline void *allocate(size_t count, size_t size)
{
	void *memory;

	if (posix_memalign(&memory, getpagesize(), count * size)) {
		fputs("out of memory\n", stderr);
		exit(1);
	}
	return memset(memory, 0, count * size);
}

/* A linear congruential generator (Knuth's MMIX constants), so that inputs never vary. */
static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

struct link {
	struct link *next;
	uint64_t value;
	char rest[LINE_BYTES - 16];
};

/* Makes one cycle of @lines, in an order that no prefetcher can guess, and returns its start. */
static inline struct link *link_at_random(struct link **lines, size_t count, uint64_t *seed)
{
	for (size_t left = count; left > 1; left--) {
		size_t other = next_random(seed) % left;
		struct link *line = lines[other];

		lines[other] = lines[left - 1];
		lines[left - 1] = line;
	}
	for (size_t i = 0; i < count; i++)
		lines[i]->next = lines[(i + 1) % count];
	return lines[0];
}

/* Returns argv[@index] as a number from 1 to @most, or @otherwise if it is not given. */
static inline size_t argument(int argc, char **argv, int index, size_t otherwise, size_t most)
{
	size_t value = index < argc ? strtoul(argv[index], NULL, 10) : otherwise;

	if (value < 1 || value > most) {
		fprintf(stderr, "argument %d must be from 1 to %zu\n", index, most);
		exit(2);
	}
	return value;
}
