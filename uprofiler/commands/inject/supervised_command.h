/*
 * A shell command that runs beside the task, and cannot outlive bbprof. A process of its own traces
 * it with all its children, and the kernel kills each of the two when the one above has gone.
 */
#pragma once

#include "regulator/regulate_run.h"

struct supervised_command_page {
	struct budget_control budget_control;
	atomic_bool ended;
	int exit_status; /* of the command, once it has ended */
	enum status status; /* of a failure of the escort itself, with these two */
	char message[400], hint[200];
};

/* All zeroes is none. */
struct supervised_command {
	const char *option;
	char *args[3];
	struct child_spec child;
	pid_t pid;
	struct supervised_command_page *page; /* shared with that process */
};

/* Only fills in escort->child. @option names it in messages. */
void supervised_command_init(struct supervised_command *supervised, const char *option,
			     const char *command, const struct startup_env *startup,
			     bool show_output);
/* With a @plan, the page's lever sets its budget. The caller has no other threads yet. */
FALLIBLE supervised_command_start(struct supervised_command *supervised,
				  const struct regulation_plan *plan);
/* Fails if it has ended. One that has exited with 0 gives CAUSE_EXITED. */
FALLIBLE supervised_command_check(const struct supervised_command *supervised);
void supervised_command_deinit(struct supervised_command *supervised);
