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

/* All zeroes is no buffer. */
struct buffer {
	char *start;
	uint64_t bytes;
};

/* Whole small pages, not yet present. A fork does not share them, so no write ever moves one. */
FALLIBLE buffer_init(struct buffer *buffer, uint64_t bytes);
/* Gives each page a frame. */
void buffer_touch(const struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
