/* One call of the function, or a range of calls, in a process that is thrown away or rewound. */
#pragma once

#include "memmap/footprint.h"
#include "trial/perf_counters.h"
#include "trial/phases.h"
#include "trial/prefault.h"
#include "trial/rewind.h"
#include "trial/snapshot.h"

/* What a timed trial measures beside its time. */
struct meters {
	struct perf_counters events;
	struct phases phases;
	/* Of the last trial, per call: each event's count, each phase's time, and the rest's. */
	VEC(double) readings;
};

struct trial {
	struct run run; /* stands at the entry until the call is made */
	const struct snapshot *snapshot; /* that it is a copy of, or NULL */
	const struct footprint *footprint;
	struct meters *meters; /* NULL unless it is timed */
	/* Where each page of the footprint is now, or 0 while it is not mapped. */
	remote_addr *addresses;
	struct prefault_list batch; /* that prepared those pages */

	/* The caller sets this if it would time the call again, and it stays set if that can be
	 * done. */
	bool repeatable;
	bool repeated;
	struct rewind_mark mark;
	uint64_t mapped_bytes;
	/* Of the policy that was applied. */
	void (*release)(void *context);
	void *release_context;
};

/* What is done to the pages during a timed call. None of it is on the clock, and all but check may
 * be NULL. */
struct trial_policy {
	void *context;
	/*
	 * Chooses the frames of pages: at the entry, before they are cached, and in a system call,
	 * as pages are about to go or before new ones are present.
	 */
	struct error *(*arrange)(void *context, struct trial *trial, bool at_entry);
	/* At the entry, when the pages are cached. */
	struct error *(*apply)(void *context, struct trial *trial);
	/* Addresses changed: pages are about to go, or have just come. */
	struct error *(*update)(void *context, struct trial *trial);
	/* The target is about to get a signal, perhaps of the policy's making. */
	struct error *(*fault)(void *context, const struct event *event);
	/* The call has returned, and the process still exists. */
	struct error *(*check)(void *context, struct trial *trial);
	/* Only with this can a process be used again. It stops what the next apply() starts anew.
	 */
	struct error *(*suspend)(void *context);
	/* The process is about to go. Follows apply(), even one that failed. */
	void (*release)(void *context);
	/* The call may take this many times its usual time, on top of the timeout. */
	double max_slowdown;
};

/* Times are per call. */
struct timing {
	double elapsed_ns;
	double overhead_ns; /* of the tracer's stops, and already taken off */
	bool preempted;
	uint64_t mapped_bytes; /* at the return, apart from the stack */
};

void trial_deinit(struct trial *trial);

/* Fills in the addresses of a run that stands at the entry. */
void trial_locate(struct trial *trial);
/* Updates them for a system call that has @reach, and returns whether any page is concerned. */
bool trial_relocate(struct trial *trial, const struct event *event,
		    const struct syscall_ranges *reach);

/* Makes every page of the footprint present and cached. */
FALLIBLE trial_prepare(struct trial *trial);
/* Makes the call untimed, guarding the snapshot. @observer may be NULL. */
FALLIBLE trial_call(struct trial *trial, const struct run_observer *observer);
/*
 * Makes the call with every page of the footprint present and cached, and then under @policy. If
 * the trial is still repeatable then, it can be rewound and timed again by the same back end.
 */
FALLIBLE trial_time(struct trial *trial, const struct trial_policy *policy, struct timing *timing);
FALLIBLE trial_rewind(struct trial *trial);
