/* Defines the data of the payload that flushes pages, reads the clock and enters the function. */
#pragma once

#include "arch/cold_job.h"

/* A struct cold_job follows this. */
struct call_job {
	uint64_t regs[34]; /* the struct regs at the function's entry */
	uint64_t start_ticks; /* output, where insn_enter_timed() stores it */
	uint64_t opens_keys; /* nonzero to open all protection keys while the pages are flushed */
	uint64_t has_tags; /* arch_has_memory_tags() */
};
