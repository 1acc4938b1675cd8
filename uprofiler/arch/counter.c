#include "arch/counter.h"

#include <stdbool.h>
#include <sys/param.h>

#include "util/clock.h"

#define SHORTEST_NS (5 * NS_PER_MS)
#define LONGEST_NS (200 * NS_PER_MS)
#define RATE_ERROR 0.001

struct reading {
	uint64_t ticks, ns;
	uint64_t doubt; /* how far off the ticks can be */
};

/* Both clocks at one moment: the tightest of several tries, as any one may be interrupted. */
static struct reading read_both(void)
{
	struct reading best = { .doubt = UINT64_MAX };

	for (int i = 0; i < 16; i++) {
		uint64_t before = insn_counter();
		uint64_t ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
		uint64_t half = (insn_counter() - before) / 2;

		if (half < best.doubt)
			best = (struct reading){ before + half, ns, half };
	}
	return best;
}

static uint64_t next_step(void)
{
	uint64_t before = insn_counter(), after;

	while ((after = insn_counter()) == before)
		;
	return after - before;
}

/* A clock that is slow to read, such as the HPET, needs a longer interval. */
static bool settled(const struct reading *first, const struct reading *last)
{
	uint64_t ns = last->ns - first->ns;
	double error = (double)(first->doubt + last->doubt) / (double)(last->ticks - first->ticks);

	return ns >= LONGEST_NS || (ns >= SHORTEST_NS && error <= RATE_ERROR);
}

struct counter counter_calibrate(void)
{
	struct reading first = read_both(), last;
	uint64_t step = UINT64_MAX;

	do {
		uint64_t seen = next_step();

		step = MIN(step, seen);
		last = read_both();
	} while (!settled(&first, &last));

	double ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);

	return (struct counter){ ns_per_tick, (double)step * ns_per_tick };
}
