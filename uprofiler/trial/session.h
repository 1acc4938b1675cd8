/*
 * Runs any number of trials of one call. A session knows how to get a process back to the call's
 * entry, and which pages the call touches (its footprint).
 */
#pragma once

#include "target/alloc_tracker.h"
#include "target/call_timing.h"
#include "target/start_run.h"
#include "trial/footprint_discovery.h"
#include "trial/live_trials.h"
#include "trial/restart.h"

#define SESSION_CONSENT_HINT                                                                     \
	"if the function is called often, --restart live measures its real calls; if repeating " \
	"the program's effects hundreds of times does no harm, --restart exec allows it"

struct session {
	struct target target;
	uint64_t call; /* the number of the measured call, from 1 */
	call_list calls;
	struct footprint footprint;
	access_list accesses;
	struct discovery discovery;
	struct meters meters;
	struct alloc_tracker tracker;
	bool reached_call;
	uint64_t start_ns;
	unsigned int regions; /* live trials leave the pages of other regions alone */
	uint64_t deadline_ns; /* when --time-limit expires, or 0 */
	char *search_stop_reason; /* why the search for the longest call ended early, or NULL */

	const struct restart_ops *restart;
	char *restart_reason; /* why a snapshot could not be used, or NULL */
	struct run original; /* the snapshot's parent, which waits at the entry */
	char *restart_obstacle; /* why the original had to be the real run, or NULL */
	int fd_to_reopen; /* the descriptor for which a trial failed with CAUSE_SHARED_FILE */
	uint64_t trials, trials_with_effect;
	struct snapshot snapshot;
	struct live_trials live_trials;
	struct trial reusable; /* the last timed trial, if it can be rewound */
	unsigned int not_rewound; /* timed trials in a row that were not rewound */

	/* What to do about other calls that return to the measured call's return address. */
	enum {
		REENTRY_UNSEEN, /* none has been seen; the first one fails the trial */
		REENTRY_OWN_CALLER, /* avoid them with run_use_own_caller() */
		REENTRY_STEP_OVER, /* step each of them over the breakpoint */
	} reentry;

	bool goes_past_call; /* trials run past the call, which --restart exec does not cover */
	bool has_run; /* the real run has been started */
	bool threaded;
	bool wants_huge_pages;
	bool has_hidden_state; /* a shadow stack or memory tags, which rewinding does not restore */
};

/* Sets up a zeroed @session and checks @spec, without running the program. */
FALLIBLE session_init(struct session *session, const struct target_spec *spec);
/*
 * Times up to @max calls in the real run, instead of making trials. The calls before an error stay
 * in session->calls.
 */
FALLIBLE session_list_calls(struct session *session, size_t max);
/* Runs the program to the call, and finds the call's footprint. */
FALLIBLE session_start(struct session *session);
/*
 * Gives up snapshots, so that the caller can start extra runs itself with session_launch(). These,
 * and the real run, then get the layout of a plain run. It need not follow session_start().
 */
FALLIBLE session_use_plain_launches(struct session *session);
/*
 * Fills in session->accesses. A short look is enough to name the busy pages. With @thorough, the
 * samples can also find a few busy pages among many.
 */
FALLIBLE session_sample_accesses(struct session *session, bool thorough);
/*
 * Times the call once under @policy, in a rewound process if possible and otherwise in a new one.
 */
FALLIBLE session_trial(struct session *session, const struct trial_policy *policy,
		       struct timing *timing);
/*
 * Kills the process that is kept for the next trial. The last policy's context may then be freed.
 */
void session_end_trials(struct session *session);
/* Adds the measured call and some that follow to session->calls, from one more trial. */
void session_time_later_calls(struct session *session);
/* Leaves a process whose real calls were the trials as it was. Does nothing for other methods. */
void session_leave_process(struct session *session);
/* Lets the program run to its end once, or kills it after the call, as the spec says. */
FALLIBLE session_finish(struct session *session, warning_list *warnings);
/* Kills whatever is left, but lets a real run that has begun end by itself. */
void session_deinit(struct session *session);

/* Adds warnings about whatever limits the meaning of this session's trials. */
void session_warn(const struct session *session, warning_list *warnings);

/* The rest is for the restart methods. */

/* Runs @body on a new trial that may go on past the measured call. Its failure is ignored. */
void session_run_past_call(struct session *session,
			   struct error *(*body)(struct session *session, struct trial *trial));
/* Returns the kind of any run but the real one: sandboxed, unless --restart exec allows effects. */
enum run_kind session_extra_run_kind(const struct session *session);
/* Calls start_run() with the session's call, and holds the output back or discards it. */
FALLIBLE session_launch(struct session *session, struct run *run, enum run_kind kind);
/* Starts @run and takes it to the call. The earlier calls go to session->calls. */
FALLIBLE original_start_to_call(struct session *session, struct run *run, enum run_kind kind,
				struct maps *maps);
/*
 * Takes session->original to the call. It becomes the real run only if it cannot get there in a
 * sandbox.
 */
FALLIBLE original_reach_call(struct session *session, struct maps *maps);
