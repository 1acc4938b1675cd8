/* The CMRI paper's task: each run chases the next part of a pointer chain in a large buffer. */
#pragma once

#include "arch/time_counter.h"
#include "kprofiler/shared/walk.h"
#include "platform/memory.h"

/* All zeroes until memory_phase_init(). */
struct memory_phase {
	struct buffer buffer;
	struct walk walk, flusher; /* the flusher follows the walk, and flushes its lines */
	uint64_t lines; /* cache lines per phase */
	struct time_counter counter;
};

FALLIBLE memory_phase_init(struct memory_phase *phase, uint64_t bytes, uint64_t walk_bytes,
			   bool random);
/*
 * Runs one phase and returns its time in ns. Then flushes the lines that it has read, since the
 * caches might hold the whole buffer.
 */
double memory_phase_run(struct memory_phase *phase);
void memory_phase_deinit(struct memory_phase *phase);
