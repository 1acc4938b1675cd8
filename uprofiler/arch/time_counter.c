#include "arch/time_counter.h"

#include <stdbool.h>
#include <sys/param.h>

#include "util/clock.h"

#define MIN_INTERVAL_NS (5 * NS_PER_MS)
#define MAX_INTERVAL_NS (200 * NS_PER_MS)
#define MAX_RATE_ERROR 0.001

struct reading {
	uint64_t ticks, ns;
	uint64_t error_ticks; /* the largest possible error of @ticks */
};

/*
 * Reads the counter and the system's clock together. Any one attempt may be interrupted, so it
 * returns the tightest of several.
 */
static struct reading read_both_clocks(void)
{
	struct reading best = { .error_ticks = UINT64_MAX };

	for (int i = 0; i < 16; i++) {
		uint64_t before = insn_counter();
		uint64_t ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
		uint64_t half = (insn_counter() - before) / 2;

		if (half < best.error_ticks)
			best = (struct reading){ before + half, ns, half };
	}
	return best;
}

/* Waits for the counter to change, and returns the size of that step. */
static uint64_t next_step(void)
{
	uint64_t before = insn_counter(), after;

	while ((after = insn_counter()) == before)
		;
	return after - before;
}

/*
 * Returns whether the readings are far enough apart to give the rate. A clock that is slow to read,
 * such as the HPET, needs a longer interval.
 */
static bool is_precise_enough(const struct reading *first, const struct reading *last)
{
	uint64_t ns = last->ns - first->ns;
	double error = (double)(first->error_ticks + last->error_ticks) /
		       (double)(last->ticks - first->ticks);

	return ns >= MAX_INTERVAL_NS || (ns >= MIN_INTERVAL_NS && error <= MAX_RATE_ERROR);
}

struct time_counter time_counter_calibrate(void)
{
	struct reading first = read_both_clocks(), last;
	uint64_t step = UINT64_MAX;

	do {
		uint64_t seen = next_step();

		step = MIN(step, seen);
		last = read_both_clocks();
	} while (!is_precise_enough(&first, &last));

	double ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);

	return (struct time_counter){ ns_per_tick, (double)step * ns_per_tick };
}
