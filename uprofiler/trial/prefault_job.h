/* Work on many pages at once, done by a payload inside the target. Shared with that payload. */
#pragma once

#include <stdint.h>

enum prefault_op {
	PREPARE_READ, /* map the pages and cache them */
	PREPARE_WRITE, /* as for reading, and give each a frame of its own */
	PREPARE_SPLIT, /* make each page a mapping of its own, for the kernel to report on */
};

struct prefault_step {
	uint64_t start, end;
	uint64_t op;
};

struct prefault_job {
	uint64_t page_bytes;
	uint64_t stride_bytes; /* between the words that are read */
	uint64_t spare; /* room for a copy of the written pages, or 0 */
	uint64_t runs; /* so far. The first fills that copy, and the others put it back. */
	uint64_t count;
	struct prefault_step steps[];
};
