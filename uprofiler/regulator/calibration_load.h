/* Known amounts of memory traffic, made by the calling thread on a chosen core. */
#pragma once

#include <sched.h>

#include "platform/memory.h"
#include "stress/access_ops.h"

/* All zeroes until exercise_init(). */
struct exercise {
	struct buffer buffer;
	cpu_set_t usual;
};

/* Moves the thread to @cpu until exercise_deinit(). The pages are not present yet. */
FALLIBLE exercise_init(struct exercise *exercise, int cpu, uint64_t bytes);
void exercise_deinit(struct exercise *exercise);
/* Goes @laps times through the first @bytes. Returns the lines that it has done. */
uint64_t exercise_laps(const struct exercise *exercise, enum kprofiler_op op, uint64_t bytes,
		       uint64_t laps);
/* Modifies lines for @ns, and returns the bytes that it has loaded and stored. */
double exercise_for(const struct exercise *exercise, uint64_t ns);
