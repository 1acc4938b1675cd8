/*
 * Defines the restart methods, which give each trial a process that is stopped at the entry of the
 * measured call.
 */
#pragma once

#include "trial/trial.h"

struct session;

struct restart_ops {
	const char *name;
	/* Prepares for the first trial. May be NULL. */
	struct error *(*start)(struct session *session);
	/*
	 * A method that uses real calls has these two in place of begin_trial(). They find the
	 * footprint, and time a call under policy->choose_actions().
	 */
	struct error *(*discover)(struct session *session);
	struct error *(*time_trial)(struct session *session, const struct trial_policy *policy,
				    struct timing *timing);
	/* Adds warnings about the method's own limits. May be NULL. */
	void (*warn)(const struct session *session, warning_list *warnings);
	/*
	 * Fills in trial->run. Unless @watches_all is set, it should install a seccomp filter so
	 * that few system calls stop the run.
	 */
	struct error *(*begin_trial)(struct session *session, struct trial *trial,
				     bool watches_all);
	/*
	 * Takes ownership of the @error of start() or of a trial. Returns NULL if another try may
	 * succeed, perhaps with another method in session->restart.
	 */
	struct error *(*recover)(struct session *session, struct error *error);
	/* Cleans up after the last trial. May be NULL. */
	void (*stop)(struct session *session);
	/* Whether a trial's process can be rewound for the next one. */
	bool rewinds;
	/* Whether choosing this method means that the user allows effects to be repeated. */
	bool repeats_effects;
	/* Whether each trial is another call of the real run, so that trials may differ in work. */
	bool uses_real_calls;
};

/* The method X(name) is defined as restart_name_ops. The first is the default. */
#define RESTART_METHODS(X) X(snapshot) X(exec) X(live)

#define RESTART_DECLARE(name) extern const struct restart_ops restart_##name##_ops;
RESTART_METHODS(RESTART_DECLARE)
#define RESTART_CHOICE(name) "|" #name
#define RESTART_CHOICES "auto" RESTART_METHODS(RESTART_CHOICE)

/* Returns the method of that name, in any case, or NULL. */
const struct restart_ops *restart_find(const char *name);
const struct restart_ops *restart_default(void);
