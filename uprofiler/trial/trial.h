/*
 * Runs a trial: one call of the function, or a range of calls, in a process that is then killed or
 * rewound.
 */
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
	/*
	 * The last trial's values per call: each event's count, each phase's time, then the time
	 * outside all phases.
	 */
	VEC(double) readings;
};

struct trial {
	struct run run; /* stopped at the entry until the call is made */
	const struct snapshot *snapshot; /* the snapshot that the run was forked from, or NULL */
	const struct footprint *footprint;
	struct meters *meters; /* NULL unless the trial is timed */
	/* Where each page of the footprint is now, or 0 while it is not mapped. */
	remote_addr *addresses;
	struct prefault_list prefault; /* the job that made those pages present and cached */

	/* The caller sets this to ask for rewinding. It is cleared if that proves impossible. */
	bool repeatable;
	bool repeated; /* the process has been rewound at least once */
	struct rewind_mark mark;
	uint64_t mapped_bytes;
	const struct trial_policy *policy; /* during trial_time(), and otherwise NULL */
	/* The release() of the policy that was applied, and its argument. */
	void (*release)(void *context);
	void *release_context;
};

/* What happens to a page just before a real call. */
enum page_action {
	PAGE_READ,
	PAGE_FLUSH,
	PAGE_LEAVE,
};

/*
 * What a back end does to the pages during a timed call. The time in these callbacks is not
 * measured. Any of them may be NULL.
 */
struct trial_policy {
	void *context;
	/*
	 * Chooses the frames of pages. It is called at the entry, before the pages are cached, and
	 * in a system call, before pages are unmapped or before new ones are faulted in.
	 */
	struct error *(*arrange)(void *context, struct trial *trial, bool at_entry);
	/* Puts the policy into effect at the entry, once the pages are cached. */
	struct error *(*apply)(void *context, struct trial *trial);
	/* Prepares each further call of a range, at its entry. */
	struct error *(*next_call)(void *context, struct trial *trial);
	/* Follows a change of trial->addresses: pages are about to be unmapped, or are new. */
	struct error *(*update)(void *context, struct trial *trial);
	/* Inspects a signal that the target is about to get, which the policy may have caused. */
	struct error *(*fault)(void *context, const struct event *event);
	/* Checks the trial after the call has returned, while the process still exists. */
	struct error *(*check)(void *context, struct trial *trial);
	/* Pauses the policy until the next apply(), in a process that will be rewound. */
	struct error *(*suspend)(void *context);
	/* Cleans up before the process is killed. It follows apply(), even one that failed. */
	void (*release)(void *context);
	/*
	 * Takes the place of all the above for a real call. It sets an enum page_action for each of
	 * the footprint's @count pages, which start as PAGE_READ.
	 */
	void (*choose_actions)(void *context, uint8_t *actions, size_t count);
	bool allows_rewinding; /* apply() also works in a process that has been rewound */
	/* The call may take this many times its usual time, on top of the timeout. */
	double max_slowdown;
};

/* The result of a timed trial. Times are per call. */
struct timing {
	double elapsed_ns;
	double overhead_ns; /* the cost of the ptrace stops, already subtracted from elapsed_ns */
	bool preempted; /* the thread waited for its core long enough to distort the time */
	uint64_t mapped_bytes; /* the size of all mappings at the return, except the stack */
};

void trial_deinit(struct trial *trial);

/* Fills in trial->addresses for a run that is stopped at the entry. */
void trial_locate(struct trial *trial);
/*
 * Updates trial->addresses for a system call's @affected memory. Returns whether a page is in it.
 */
bool trial_relocate(struct trial *trial, const struct event *event,
		    const struct syscall_ranges *affected);

/* Makes every page of the footprint present and cached. */
FALLIBLE trial_prepare(struct trial *trial);
/* Makes the call, and fails if it misuses memory that a snapshot forbids. @observer may be NULL. */
FALLIBLE trial_call(struct trial *trial, const struct run_observer *observer);
/*
 * Makes every page of the footprint present and cached, and times the call under @policy. If the
 * trial is still repeatable afterwards, it can be rewound and timed again by the same back end.
 */
FALLIBLE trial_time(struct trial *trial, const struct trial_policy *policy, struct timing *timing);
/* Takes the process of a repeatable trial back to the entry, with its pages restored and cached. */
FALLIBLE trial_rewind(struct trial *trial);
