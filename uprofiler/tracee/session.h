/* Any number of trials of one call: how to get back to its entry, and which pages it touches. */
#pragma once

#include "tracee/calls.h"
#include "tracee/census.h"
#include "tracee/discover.h"

struct session {
	struct target target;
	uint64_t call;
	call_list calls;
	struct footprint footprint;
	struct discovery discovery;
	struct meters meters;
	struct census census;
	bool census_reached_call;

	enum restart restart; /* never RESTART_AUTO once started */
	char *restart_reason; /* why a snapshot would not do, or NULL */
	struct run original; /* waits at the entry while there is a snapshot */
	off_t original_input; /* where its standard input stood, if it outlives the snapshot */
	struct snapshot snapshot;
	struct trial kept; /* the last timed one, if it can be rewound */
	unsigned int unkept; /* how many in a row could not */

	/* What to do about other calls that return to the measured call's return address. */
	enum {
		REENTRY_UNSEEN,
		REENTRY_OWN_CALLER,
		REENTRY_STEP_OVER,
	} reentry;

	bool threaded;
	bool wants_huge_pages;
};

/* Checks the request, and runs nothing. @session starts as zeroes. */
FALLIBLE session_init(struct session *session, const struct target_spec *spec);
/* Instead of trials: times the calls of one run, up to @most. Those before an error stay. */
FALLIBLE session_survey(struct session *session, size_t most);
/* Runs the program to the call, and finds the call's footprint. */
FALLIBLE session_start(struct session *session);
/* Adds to @counts how often each page of the footprint was seen in use. @deadline_ns may be 0. */
FALLIBLE session_sight(struct session *session, uint64_t deadline_ns, uint32_t *counts);
FALLIBLE session_trial(struct session *session, const struct trial_policy *policy,
		       struct timing *timing);
/* Ends the process that waits for the next trial. The last policy's context may go after this. */
void session_end_trials(struct session *session);
/* Lets the program run to its end once, or kills it after the call, as the spec says. */
FALLIBLE session_finish(struct session *session, warning_list *warnings);
/* Kills whatever is left. */
void session_deinit(struct session *session);

/* Adds what limits the meaning of this session's trials. */
void session_warn(const struct session *session, warning_list *warnings);
