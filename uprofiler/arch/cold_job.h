/* A list of pages to flush or read, which bbprof writes and a payload carries out in the target. */
#pragma once

#include "insn.h"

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

static inline uint64_t cold_job_bytes(uint64_t pages)
{
	return sizeof(struct cold_job) + pages * sizeof(uint64_t);
}

static inline void cold_job_run(const struct cold_job *job)
{
	for (uint64_t i = 0; i < job->count; i++) {
		uint64_t start = job->pages[i] & ~(COLD_CODE | COLD_READ),
			 end = start + job->page_bytes;

		for (uint64_t line = start; line < end; line += job->line_bytes) {
			if (job->pages[i] & COLD_READ)
				(void)*(const volatile char *)line;
			else
				insn_flush_line(line, job->flush_variant);
		}
		if (job->pages[i] & COLD_CODE)
			insn_flush_code(start, end);
	}
	insn_fence();
}
