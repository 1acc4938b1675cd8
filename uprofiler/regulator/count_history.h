/* Tracks a growing count over time: its peak rate in a sliding window, and a bounded timeline. */
#pragma once

#include "util/clock.h"
#include "util/vec.h"

#define HISTORY_WINDOW_NS (100 * NS_PER_MS)
/* The size of the ring. Its samples are at least 0.5 ms apart, so it spans a whole window. */
#define HISTORY_RECENT 256

struct history_sample {
	uint64_t time_ns, count;
};

/* A zeroed history starts with a count of 0 at time 0. */
struct history {
	struct history_sample last;
	double worst_per_s; /* highest rate in any window; 0 until a whole window has passed */
	struct history_sample recent[HISTORY_RECENT];
	size_t oldest, newest; /* indices into recent[], taken modulo HISTORY_RECENT */
	VEC(struct history_sample) timeline;
	unsigned int halvings; /* how often the timeline was halved, which doubles its step */
};

void history_add(struct history *history, uint64_t time_ns, uint64_t count);
/* Returns the count per second between two samples, or 0 if no time has passed. */
double history_rate(struct history_sample from, struct history_sample to);
void history_deinit(struct history *history);
