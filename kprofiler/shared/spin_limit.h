/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Limits a real-time thread that throttles a core to 95 ms of every 100 ms. The kernel's own limit
 * is the same 5%, but it does not help a watchdog that has a lower real-time priority.
 */
#ifndef KPROFILER_SPIN_LIMIT_H
#define KPROFILER_SPIN_LIMIT_H

#include "portable.h"

#define SPIN_LIMIT_WINDOW_NS 100000000ULL
#define SPIN_LIMIT_MAX_NS 95000000ULL

/* It starts out zeroed. */
struct spin_limit {
	__u64 window_end_ns;
	__u64 spun_ns; /* time spun in this window */
	__u64 last_ns; /* time of the last call */
};

/* Notes that the thread starts to spin. */
static inline void spin_limit_start(struct spin_limit *limit, __u64 now_ns)
{
	limit->last_ns = now_ns;
}

/* Charges the time since the last call. Returns how long the thread must now sleep, or 0. */
static inline __u64 spin_limit_update(struct spin_limit *limit, __u64 now_ns)
{
	limit->spun_ns += now_ns - limit->last_ns;
	limit->last_ns = now_ns;
	if (now_ns >= limit->window_end_ns) {
		limit->window_end_ns = now_ns + SPIN_LIMIT_WINDOW_NS;
		limit->spun_ns = 0;
	}
	return limit->spun_ns < SPIN_LIMIT_MAX_NS ? 0 : limit->window_end_ns - now_ns;
}

#endif
