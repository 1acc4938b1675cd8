/* Defines the data that bbprof shares with the payload that prefaults pages inside the target. */
#pragma once

#include <stdint.h>

enum prefault_op {
	PREFAULT_READ, /* map the pages and cache them */
	PREFAULT_WRITE, /* as PREFAULT_READ, and give each page a frame of its own */
	PREFAULT_SPLIT, /* make each page a separate mapping, so that smaps reports on it */
};

struct prefault_step {
	uint64_t start, end;
	uint64_t op;
};

struct prefault_job {
	uint64_t page_bytes;
	uint64_t stride_bytes; /* distance between the words that are read to fill the cache */
	uint64_t backup; /* address of a buffer for a copy of the written pages, or 0 */
	uint64_t runs; /* runs so far; the first fills the backup, and later ones restore it */
	uint64_t count;
	struct prefault_step steps[];
};
