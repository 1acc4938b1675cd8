/* The CMRI paper's task: one memory phase after another, along a chain of pointers in a large
 * buffer. */
#pragma once

#include "arch/counter.h"
#include "kprofiler/shared/walk.h"
#include "platform/memory.h"

/* All zeroes until memory_phase_init(). */
struct memory_phase {
	struct buffer buffer;
	struct walk walk, flusher;
	uint64_t lines;
	struct counter counter;
};

FALLIBLE memory_phase_init(struct memory_phase *phase, uint64_t bytes, uint64_t walk_bytes,
			   bool random);
/* Returns its time. Its lines leave the caches afterwards, which may hold the whole walk. */
double memory_phase_run(struct memory_phase *phase);
void memory_phase_deinit(struct memory_phase *phase);
