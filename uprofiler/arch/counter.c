#include "arch/counter.h"

#include <sys/param.h>

#include "util/clock.h"

struct reading {
	uint64_t ticks, ns;
};

/* Both clocks at one moment: the tightest of several tries, as any one may be interrupted. */
static struct reading read_both(void)
{
	struct reading best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 16; i++) {
		uint64_t before = insn_counter();
		uint64_t ns = clock_now_ns();
		uint64_t width = insn_counter() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct reading){ before + width / 2, ns };
		}
	}
	return best;
}

struct counter counter_calibrate(void)
{
	struct reading first = read_both();
	uint64_t step = UINT64_MAX;

	while (step == UINT64_MAX || clock_now_ns() < first.ns + 5 * NS_PER_MS) {
		uint64_t before = insn_counter(), after;

		while ((after = insn_counter()) == before)
			;
		step = MIN(step, after - before);
	}

	struct reading last = read_both();
	double ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);

	return (struct counter){ ns_per_tick, (double)step * ns_per_tick };
}
