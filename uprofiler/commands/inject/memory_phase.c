#include "commands/inject/memory_phase.h"

#include <math.h>

#include "util/signals.h"

/* The cache lines that are linked into the chain between two checks for a signal. */
#define STEP_LINES 65536

struct error *memory_phase_init(struct memory_phase *phase, uint64_t bytes, uint64_t walk_bytes,
				bool random)
{
	struct kprofiler_access access = { KPROFILER_OP_CHASE,
					   random ? KPROFILER_PATTERN_RANDOM :
						    KPROFILER_PATTERN_SEQUENTIAL,
					   .bytes = walk_bytes };

	TRY(memory_check_available(walk_bytes, "the task's buffer (--size)"));
	TRY(buffer_init_huge(&phase->buffer, walk_bytes));
	phase->lines = bytes / KPROFILER_LINE_BYTES;
	phase->counter = time_counter_calibrate();
	walk_init(&phase->walk, phase->buffer.start, &access);
	while (!walk_prepare(&phase->walk, STEP_LINES))
		TRY(signals_check());

	access.flushed = true;
	walk_init(&phase->flusher, phase->buffer.start, &access);

	/* Flush the whole buffer once, since building the chain has left it in the caches. */
	struct walk all;

	access.op = KPROFILER_OP_READ;
	access.pattern = KPROFILER_PATTERN_SEQUENTIAL;
	walk_init(&all, phase->buffer.start, &access);
	walk_advance(&all, all.iteration_lines);
	return signals_check();
}

double memory_phase_run(struct memory_phase *phase)
{
	uint64_t start = insn_counter();

	walk_advance(&phase->walk, phase->lines);

	uint64_t ticks = insn_counter() - start;

	walk_advance(&phase->flusher, phase->lines);
	insn_fence();
	return fmax((double)ticks * phase->counter.ns_per_tick, phase->counter.resolution_ns);
}

void memory_phase_deinit(struct memory_phase *phase)
{
	buffer_deinit(&phase->buffer);
}
