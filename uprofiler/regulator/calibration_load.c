#include "regulator/calibration_load.h"

#include "platform/cpus.h"
#include "util/clock.h"

/* The cache lines that are accessed between two reads of the clock. */
#define STEP_LINES 4096U

struct error *calibration_load_init(struct calibration_load *load, int cpu, uint64_t bytes)
{
	sched_getaffinity(0, sizeof(load->saved_affinity), &load->saved_affinity);
	TRY(cpus_move_to(cpu));
	return buffer_init_huge(&load->buffer, bytes);
}

void calibration_load_deinit(struct calibration_load *load)
{
	if (CPU_COUNT(&load->saved_affinity))
		sched_setaffinity(0, sizeof(load->saved_affinity), &load->saved_affinity);
	buffer_deinit(&load->buffer);
}

static struct walk walk_of(const struct calibration_load *load, enum kprofiler_op op,
			   uint64_t bytes)
{
	struct walk walk;

	walk_init(&walk, load->buffer.start,
		  &(struct kprofiler_access){ op, KPROFILER_PATTERN_SEQUENTIAL,
					      walk_widest_vectors(), .bytes = bytes });
	return walk;
}

uint64_t calibration_load_iterate(const struct calibration_load *load, enum kprofiler_op op,
				  uint64_t bytes, uint64_t iterations)
{
	struct walk walk = walk_of(load, op, bytes);

	walk_advance(&walk, iterations * walk.iteration_lines);
	return iterations * walk.iteration_lines;
}

double calibration_load_run_for(const struct calibration_load *load, uint64_t ns)
{
	struct walk walk = walk_of(load, KPROFILER_OP_MODIFY, load->buffer.bytes);
	uint64_t end_ns = clock_now_ns() + ns, lines = 0;

	for (; clock_now_ns() < end_ns; lines += STEP_LINES)
		walk_advance(&walk, STEP_LINES);
	return (double)(lines * access_counted_bytes(KPROFILER_OP_MODIFY));
}
