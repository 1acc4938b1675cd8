/*
 * Samples one real call of a function in run->entries. These functions must be called within
 * live_execute(). They fail with CAUSE_AGAIN if the call cannot be used, and the next one may.
 */
#pragma once

#include "live/live.h"

struct call_limits {
	uint64_t entry_deadline_ns; /* fail with CAUSE_TIMEOUT if no call has begun by then */
	uint64_t call_ns; /* give the call up if it has not returned after this long */
};

struct live_timing {
	double elapsed_ns;
	double overhead_ns; /* the part of that which a ptrace stop may have added */
};

/*
 * Carries out @job at the entry of the next call, and times that call. No later job may have more
 * than @max_pages. Afterwards run->entry has the registers at the call's entry.
 */
FALLIBLE live_time_call(struct live *live, const struct cold_job *job, size_t max_pages,
			struct call_limits limits, struct live_timing *timing);

/* Receives the calling thread while it is stopped: at the entry, and after each system call. */
struct call_observer {
	/* Returns whether to go on watching system calls. */
	bool (*on_stop)(void *context, pid_t tid);
	void *context;
};

/* Follows the next call to its return, and sets *@elapsed_ns to a rough time of it. */
FALLIBLE live_follow_call(struct live *live, const struct call_observer *observer,
			  struct call_limits limits, double *elapsed_ns);
