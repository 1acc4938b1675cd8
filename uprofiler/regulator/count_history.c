#include "regulator/count_history.h"

#include <math.h>

#define RECENT_STEP_NS (500 * NS_PER_US)
#define FIRST_STEP_NS (10 * NS_PER_MS)
#define MAX_STEPS 256
#define RECENT(index) history->recent[(index) % HISTORY_RECENT]

double history_rate(struct history_sample from, struct history_sample to)
{
	return to.time_ns > from.time_ns ?
		       1e9 * (double)(to.count - from.count) / (double)(to.time_ns - from.time_ns) :
		       0;
}

static void update_worst_window(struct history *history, struct history_sample sample)
{
	while (history->oldest < history->newest &&
	       sample.time_ns - RECENT(history->oldest + 1).time_ns >= HISTORY_WINDOW_NS)
		history->oldest++;
	if (sample.time_ns - RECENT(history->oldest).time_ns >= HISTORY_WINDOW_NS)
		history->worst_per_s =
			fmax(history->worst_per_s, history_rate(RECENT(history->oldest), sample));
	if (sample.time_ns - RECENT(history->newest).time_ns >= RECENT_STEP_NS)
		RECENT(++history->newest) = sample;
}

/* Appends @sample if a step has passed. A full timeline drops every other entry. */
static void extend_timeline(struct history *history, struct history_sample sample)
{
	size_t count = history->timeline.count;
	uint64_t before_ns = count ? history->timeline.at[count - 1].time_ns : 0;

	if (sample.time_ns - before_ns < FIRST_STEP_NS << history->halvings)
		return;
	vec_append(&history->timeline, sample);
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
	history->last = (struct history_sample){ time_ns, count };
	update_worst_window(history, history->last);
	extend_timeline(history, history->last);
}

void history_deinit(struct history *history)
{
	vec_free(&history->timeline);
}
