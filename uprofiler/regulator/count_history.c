#include "regulator/count_history.h"

#include <math.h>

#define RECENT_STEP_NS (500 * NS_PER_US)
#define FIRST_STEP_NS (10 * NS_PER_MS)
#define MAX_STEPS 256
#define RECENT(index) history->recent[(index) % HISTORY_RECENT]

double history_rate(struct history_mark from, struct history_mark to)
{
	return to.time_ns > from.time_ns ?
		       1e9 * (double)(to.count - from.count) / (double)(to.time_ns - from.time_ns) :
		       0;
}

static void slide(struct history *history, struct history_mark mark)
{
	while (history->oldest < history->newest &&
	       mark.time_ns - RECENT(history->oldest + 1).time_ns >= HISTORY_WINDOW_NS)
		history->oldest++;
	if (mark.time_ns - RECENT(history->oldest).time_ns >= HISTORY_WINDOW_NS)
		history->worst_per_s =
			fmax(history->worst_per_s, history_rate(RECENT(history->oldest), mark));
	if (mark.time_ns - RECENT(history->newest).time_ns >= RECENT_STEP_NS)
		RECENT(++history->newest) = mark;
}

static void extend(struct history *history, struct history_mark mark)
{
	size_t count = history->timeline.count;
	uint64_t before_ns = count ? history->timeline.at[count - 1].time_ns : 0;

	if (mark.time_ns - before_ns < FIRST_STEP_NS << history->halvings)
		return;
	vec_append(&history->timeline, mark);
	if (history->timeline.count < MAX_STEPS)
		return;
	for (size_t i = 0; i < MAX_STEPS / 2; i++)
		history->timeline.at[i] = history->timeline.at[2 * i + 1];
	history->timeline.count = MAX_STEPS / 2;
	history->halvings++;
}

void history_add(struct history *history, uint64_t time_ns, uint64_t count)
{
	if (time_ns <= history->last.time_ns)
		return;
	history->last = (struct history_mark){ time_ns, count };
	slide(history, history->last);
	extend(history, history->last);
}

void history_deinit(struct history *history)
{
	vec_free(&history->timeline);
}
