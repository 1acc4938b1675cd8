/*
 * A shell command that runs beside the task, and cannot outlive bbprof. A process of its own traces
 * it with all its children, and the kernel kills each of the two when the one above has gone.
 */
#pragma once

#include "regulator/regulate_run.h"

struct escort_page {
	struct lever lever;
	atomic_bool ended;
	int exit_status; /* of the command, once it has ended */
	enum status status; /* of a failure of the escort itself, with these two */
	char message[400], hint[200];
};

/* All zeroes is none. */
struct escort {
	const char *option;
	char *args[3];
	struct child_spec child;
	pid_t pid;
	struct escort_page *page; /* shared with that process */
};

/* Only fills in escort->child. @option names it in messages. */
void escort_init(struct escort *escort, const char *option, const char *command,
		 const struct inheritance *inheritance, bool show_output);
/* With a @setup, the page's lever sets its budget. The caller has no other threads yet. */
FALLIBLE escort_start(struct escort *escort, const struct setup *setup);
/* Fails if it has ended. One that has exited with 0 gives CAUSE_EXITED. */
FALLIBLE escort_check(const struct escort *escort);
void escort_deinit(struct escort *escort);
