/* How much memory the machine has, and memory of bbprof's own that stays in its frames. */
#pragma once

#include <stdint.h>

#include "util/error.h"

#define MEMORY_ALL_NODES (-1)

struct memory_amount {
	uint64_t total_bytes; /* 0 for a node that does not exist */
	uint64_t available_bytes;
};

struct memory_amount memory_amount(int node);
/* Fails unless @bytes of ordinary memory are available for @what, as in "the walk". */
FALLIBLE memory_check_available(uint64_t bytes, const char *what);

/* All zeroes is no buffer. */
struct buffer {
	char *start;
	uint64_t bytes;
};

/* Whole small pages, not yet present. A fork does not share them, so no write ever moves one. */
FALLIBLE buffer_init(struct buffer *buffer, uint64_t bytes);
/* The same with huge pages where the kernel has them, for which it may be made larger. */
FALLIBLE buffer_init_huge(struct buffer *buffer, uint64_t bytes);
/* The share of a buffer from buffer_init_huge() that has got them. */
double buffer_huge_share(const struct buffer *buffer);
/* Gives each page a frame. Stops early if bbprof is interrupted. */
void buffer_touch(const struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
