/* A growing count over time: its worst window, and a timeline of bounded length. */
#pragma once

#include "util/clock.h"
#include "util/vec.h"

#define HISTORY_WINDOW_NS (100 * NS_PER_MS)
/* The window moves in steps of half a millisecond or more. */
#define HISTORY_RECENT 256

struct history_mark {
	uint64_t time_ns, count;
};

/* All zeroes has a count of 0 at the time 0. */
struct history {
	struct history_mark last;
	double worst_per_s; /* 0 until a whole window has passed */
	struct history_mark recent[HISTORY_RECENT];
	size_t oldest, newest; /* which count on beyond the ring's end */
	VEC(struct history_mark) timeline;
	unsigned int halvings; /* of the timeline, each of which has doubled its step */
};

void history_add(struct history *history, uint64_t time_ns, uint64_t count);
double history_rate(struct history_mark from, struct history_mark to);
void history_deinit(struct history *history);
