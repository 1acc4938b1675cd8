/*
 * Runs a shell command beside the task, such that it cannot outlive bbprof. A supervisor process
 * traces the command with all its children. The kernel kills the supervisor when bbprof dies, and
 * the command when the supervisor dies.
 */
#pragma once

#include "regulator/regulate_run.h"

struct supervised_command_page {
	struct budget_control budget_control;
	atomic_bool wants_pause, is_paused; /* the request, and the supervisor's answer */
	atomic_bool is_interrupted; /* the user has asked bbprof to stop */
	atomic_bool ended;
	int exit_status; /* the command's exit status, once it has ended */
	enum status status; /* the supervisor's own error, with message and hint */
	char message[400], hint[200];
};

/* A zeroed one stands for no command. */
struct supervised_command {
	const char *option;
	char *args[3];
	struct child_spec child;
	/*
	 * The caller may set this for a command without a plan. It then starts paused, and at the
	 * end is asked to terminate before it is killed.
	 */
	bool is_pausable;
	pid_t pid; /* the supervisor */
	struct supervised_command_page *page; /* shared with the supervisor */
};

/* Fills in supervised->child, and starts nothing. @option names the command in messages. */
void supervised_command_init(struct supervised_command *supervised, const char *option,
			     const char *command, const struct startup_env *startup,
			     bool show_output);
/*
 * Forks the supervisor, so the caller must have no other threads yet. With a @plan the command is
 * regulated, and page->budget_control sets its budget.
 */
FALLIBLE supervised_command_start(struct supervised_command *supervised,
				  const struct regulation_plan *plan);
/* Pauses or resumes a pausable command with all its children, and waits until that is done. */
void supervised_command_pause(const struct supervised_command *supervised, bool paused);
/* Fails if the command has ended. If it exited with 0, the error's cause is CAUSE_EXITED. */
FALLIBLE supervised_command_check(const struct supervised_command *supervised);
void supervised_command_deinit(struct supervised_command *supervised);
