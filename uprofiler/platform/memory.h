/* How much memory the machine has, and buffers of bbprof's own whose pages keep their frames. */
#pragma once

#include <stdint.h>

#include "util/error.h"

#define MEMORY_ALL_NODES (-1)

struct memory_amount {
	uint64_t total_bytes; /* 0 for a node that does not exist */
	uint64_t available_bytes;
};

/* Returns the memory of @node, or as much of it as the control groups of bbprof allow. */
struct memory_amount memory_amount(int node);
/* Fails unless @bytes of ordinary memory are available. @what names their use: "the walk". */
FALLIBLE memory_check_available(uint64_t bytes, const char *what);

/* Returns the size of a transparent huge page, or 0 if the kernel has none or has turned them off.
 */
uint64_t memory_huge_page_bytes(void);
/* Whether only memory with MADV_HUGEPAGE gets pages of that size. */
bool memory_huge_pages_need_advice(void);
/* Returns the smallest size of transparent huge page that is turned on, or 0. */
uint64_t memory_min_huge_page_bytes(void);

/*
 * Empties this core's batch of recently used pages, as any munmap() does. Before Linux 5.19, the
 * batch's reference would make the next breakpoint in such a page give it another frame.
 */
void memory_drain_lru_batch(void);

/* Measures how long the first write to a new anonymous page takes. Returns NAN if it cannot. */
double memory_fault_ns(void);

/* A zeroed buffer is not mapped. */
struct buffer {
	char *start;
	uint64_t bytes;
};

/*
 * Maps a buffer of whole small pages, which are not yet present. It is MADV_DONTFORK, so
 * copy-on-write never moves a page to another frame.
 */
FALLIBLE buffer_init(struct buffer *buffer, uint64_t bytes);
/* Like buffer_init(), but asks for transparent huge pages, and may round the size up for them. */
FALLIBLE buffer_init_huge(struct buffer *buffer, uint64_t bytes);
/* Returns the fraction of a buffer from buffer_init_huge() that is backed by huge pages. */
double buffer_huge_share(const struct buffer *buffer);
/* Gives each page a frame. Stops early if bbprof is interrupted. */
void buffer_touch(const struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
