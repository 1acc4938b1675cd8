/*
 * Decides when the next call of a live process is sampled. A process that bbprof has attached to
 * loses at most a fortieth of its time to pauses, and is in a sampled call at most a quarter.
 */
#pragma once

#include "live/live_call.h"

/* The caller sets the first two members, and zeroes the rest. */
struct live_pacer {
	struct live *live;
	uint64_t deadline_ns; /* when --time-limit expires, or 0 */
	uint64_t next_ns;
	double longest_call_ns; /* 0 until a call has returned */
};

/* Returns how long to wait for the next call, and for its return. */
struct call_limits live_pacer_limits(const struct live_pacer *pacer);
/*
 * Waits until a call may be sampled, and executes @work, which samples one. It tries again while
 * that fails with CAUSE_AGAIN, but not for ever.
 */
FALLIBLE live_pacer_sample(struct live_pacer *pacer, tracer_work *work, void *context);
/* Accounts for a sampled call that took @call_ns, and that bbprof has delayed by @pause_ns. */
void live_pacer_count(struct live_pacer *pacer, double call_ns, double pause_ns);
