/* Any number of trials of one call: how to get back to its entry, and which pages it touches. */
#pragma once

#include "target/alloc_tracker.h"
#include "target/calls.h"
#include "target/start.h"
#include "trial/discover.h"
#include "trial/restart.h"

#define SESSION_CONSENT_HINT                                                               \
	"choose a function that needs no such effect; if repeating the program's effects " \
	"hundreds of times does no harm, --restart exec allows it"

struct session {
	struct target target;
	uint64_t call;
	call_list calls;
	struct footprint footprint;
	struct discovery discovery;
	struct meters meters;
	struct alloc_tracker tracker;
	bool reached_call;
	uint64_t start_ns;
	uint64_t deadline_ns; /* of --time-limit, or 0 */
	char *survey_end; /* the effect at which the search for the longest call stopped, or NULL */

	const struct restart_ops *restart;
	char *restart_reason; /* why a snapshot would not do, or NULL */
	struct run original; /* waits at the entry while there is a snapshot */
	char *restart_obstacle; /* why the original had to be the real run, or NULL */
	int fd_to_reopen; /* after a trial has failed with CAUSE_SHARED_FILE */
	uint64_t trials, trials_with_effect;
	struct snapshot snapshot;
	struct trial kept; /* the last timed one, if it can be rewound */
	unsigned int unkept; /* how many in a row could not */

	/* What to do about other calls that return to the measured call's return address. */
	enum {
		REENTRY_UNSEEN,
		REENTRY_OWN_CALLER,
		REENTRY_STEP_OVER,
	} reentry;

	bool goes_past_call; /* and so beyond what --restart exec has allowed to repeat */
	bool has_run; /* for real */
	bool threaded;
	bool wants_huge_pages;
};

/* Checks the request, and runs nothing. @session starts as zeroes. */
FALLIBLE session_init(struct session *session, const struct target_spec *spec);
/* Instead of trials: times the calls of the real run, up to @max. Those before an error stay. */
FALLIBLE session_survey(struct session *session, size_t max);
/* Runs the program to the call, and finds the call's footprint. */
FALLIBLE session_start(struct session *session);
/* Adds to @counts how often each page of the footprint was seen in use. @deadline_ns may be 0. */
FALLIBLE session_sample_accesses(struct session *session, uint64_t deadline_ns, uint32_t *counts);
FALLIBLE session_trial(struct session *session, const struct trial_policy *policy,
		       struct timing *timing);
/* Ends the process that waits for the next trial. The last policy's context may go after this. */
void session_end_trials(struct session *session);
/* Adds the measured call and some that follow to session->calls, from one more trial. */
void session_time_later_calls(struct session *session);
/* Lets the program run to its end once, or kills it after the call, as the spec says. */
FALLIBLE session_finish(struct session *session, warning_list *warnings);
/* Kills whatever is left, but lets a real run that has begun end by itself. */
void session_deinit(struct session *session);

/* Adds what limits the meaning of this session's trials. */
void session_warn(const struct session *session, warning_list *warnings);

/* The rest is for the restart methods. */

/* What kind of run one is that is not the real one. */
enum run_kind session_extra_kind(const struct session *session);
FALLIBLE session_launch(struct session *session, struct run *run, enum run_kind kind);
/* Starts @run and takes it to the call. The earlier calls go to session->calls. */
FALLIBLE original_start_to_call(struct session *session, struct run *run, enum run_kind kind,
				struct maps *maps);
/* The same for session->original, which is the real run only if it cannot get there otherwise. */
FALLIBLE original_reach_call(struct session *session, struct maps *maps);
