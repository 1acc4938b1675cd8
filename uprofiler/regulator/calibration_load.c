#include "regulator/calibration_load.h"

#include "platform/cpus.h"
#include "util/clock.h"

#define STEP_LINES 4096U

struct error *exercise_init(struct exercise *exercise, int cpu, uint64_t bytes)
{
	sched_getaffinity(0, sizeof(exercise->usual), &exercise->usual);
	TRY(cpus_move_to(cpu));
	return buffer_init_huge(&exercise->buffer, bytes);
}

void exercise_deinit(struct exercise *exercise)
{
	if (CPU_COUNT(&exercise->usual))
		sched_setaffinity(0, sizeof(exercise->usual), &exercise->usual);
	buffer_deinit(&exercise->buffer);
}

static struct walk walk_of(const struct exercise *exercise, enum kprofiler_op op, uint64_t bytes)
{
	struct walk walk;

	walk_init(&walk, exercise->buffer.start,
		  &(struct kprofiler_access){ op, KPROFILER_PATTERN_SEQUENTIAL,
					      walk_widest_vectors(), .bytes = bytes });
	return walk;
}

uint64_t exercise_laps(const struct exercise *exercise, enum kprofiler_op op, uint64_t bytes,
		       uint64_t laps)
{
	struct walk walk = walk_of(exercise, op, bytes);

	walk_advance(&walk, laps * walk.lap_lines);
	return laps * walk.lap_lines;
}

double exercise_for(const struct exercise *exercise, uint64_t ns)
{
	struct walk walk = walk_of(exercise, KPROFILER_OP_MODIFY, exercise->buffer.bytes);
	uint64_t end_ns = clock_now_ns() + ns, lines = 0;

	for (; clock_now_ns() < end_ns; lines += STEP_LINES)
		walk_advance(&walk, STEP_LINES);
	return (double)(lines * access_counted_bytes(KPROFILER_OP_MODIFY));
}
