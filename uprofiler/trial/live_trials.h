/* The state of the restart method "live", in which each trial is a real call. */
#pragma once

#include "live/live_pacer.h"
#include "memmap/footprint.h"

/* All zeroes until the method has started. */
struct live_trials {
	struct live live;
	struct live_pacer pacer;
	remote_addr *addresses; /* of the footprint's pages; 0 for one that has been unmapped */
	VEC(uint32_t) by_use; /* indices into the footprint, the most often touched page first */
	uint64_t expected_calls; /* how many calls the program is known to make, or 0 */
	size_t unmapped_pages; /* those of the footprint that were lost during the trials */
	double measured_share; /* of the pages that a call touches */
	double wanted_pause_ns; /* the --max-pause that all of them would need */
	bool calls_ran_out; /* the program has ended before the trials did */
};

struct session;

/*
 * Finds the footprint from real calls, and names its pages. The session's process must be adopted
 * or attached.
 */
FALLIBLE live_trials_find_footprint(struct session *session);
/* Returns whether the session should change to live trials. It may count the calls in an extra run.
 */
bool live_trials_are_better(struct session *session);
