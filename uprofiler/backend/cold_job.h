/* Defines the data that the cold back end shares with its payload inside the target. */
#pragma once

#include <stdint.h>

/* This bit is set in the address of a page that holds code. */
#define COLD_CODE 1UL

/* This bit is set in the address of a page that is to be read instead of flushed. */
#define COLD_READ 2UL

struct cold_job {
	uint64_t page_bytes;
	uint32_t line_bytes;
	uint32_t flush_variant;
	uint64_t count;
	uint64_t pages[];
};
