/* The ways to get a process that stands at the entry of the measured call, for one trial. */
#pragma once

#include "trial/trial.h"

struct session;

struct restart_ops {
	const char *name;
	/* Before the first trial. May be NULL. */
	struct error *(*start)(struct session *session);
	/* Fills in trial->run. With @watches_all unset, few system calls should stop it. */
	struct error *(*begin_trial)(struct session *session, struct trial *trial,
				     bool watches_all);
	/*
	 * Takes over the @error of start() or of a trial. Returns NULL if another try may succeed,
	 * perhaps with other operations in session->restart.
	 */
	struct error *(*recover)(struct session *session, struct error *error);
	/* After the last trial. May be NULL. */
	void (*stop)(struct session *session);
	/* Whether a trial's process can be rewound for the next one. */
	bool rewinds;
};

extern const struct restart_ops restart_snapshot_ops, restart_exec_ops;
