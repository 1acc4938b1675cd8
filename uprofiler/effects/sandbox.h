/*
 * Keeps an extra run of the program from changing anything outside itself. Each system call is
 * judged before it happens. What is known to be harmless is allowed. A change to a file goes to an
 * overlay, and output that expects no answer is dropped. Anything else stops the run.
 */
#pragma once

#include "arch/arch.h"
#include "effects/descriptors.h"
#include "effects/overlay.h"

struct sandbox {
	struct overlay overlay;
	descriptor_list shared; /* with the outside */
	descriptor_list socket_pairs; /* that the run has made, and that lead nowhere else */
	char *own_file; /* a path of bbprof's that the run may write to, or NULL */
	bool has_sockets; /* other than those pairs */
	bool is_fork; /* of a snapshot, so that it is not the process that it takes itself for */
	bool diverged; /* from a plain run, so that it can never become the real one */
	bool filtered; /* by sandbox_filter() */
	bool needs_all_calls; /* it has done something after which that filter lets too much pass */
};

struct decision {
	enum action {
		ACTION_ALLOW,
		ACTION_REDIRECT, /* the call gets another path */
		ACTION_SKIP, /* the call is not made, and returns a result all the same */
		ACTION_REOPEN, /* a fork needs a descriptor of its own, from the start of the call
				*/
		ACTION_STOP,
	} action;
	int argument; /* that is redirected, or the descriptor to reopen */
	char *path;
	int64_t result;
	char *effect; /* as the end of a sentence: "writes to /tmp/x"; NULL if it is allowed */
};

/* A system call that is about to happen. */
struct request {
	struct sandbox *sandbox;
	pid_t tid;
	const struct syscall *call;
	bool sees_all; /* the tracer stops this process at every system call, whatever the filter */
};

/* For a program that is started anew, and inherits the descriptors in @shared. */
NEVER_NULL struct sandbox *sandbox_new(const descriptor_list *shared);
/* For a fork of a process that has the @parent sandbox, or NULL for the real run. */
NEVER_NULL struct sandbox *sandbox_fork(const struct sandbox *parent);
void sandbox_free(struct sandbox *sandbox);

struct decision sandbox_decide(const struct request *request);
void decision_deinit(struct decision *decision);
/* Learns from the result of a call that was allowed. */
void sandbox_follow(const struct request *request);

/* What a thread needs at the exit of a system call that was changed. All zeroes if it was not. */
struct changed_call {
	enum action action;
	struct regs regs;
	int64_t result;
};

/* Carries out ACTION_REDIRECT or ACTION_SKIP on a thread that is stopped at the call's entry. */
FALLIBLE sandbox_change_call(const struct request *request, const struct decision *decision,
			     struct changed_call *changed);
/* At the exit, puts the arguments back, and gives the thread and *@result the call's result. */
FALLIBLE sandbox_restore_call(pid_t tid, struct changed_call *changed, int64_t *result);
