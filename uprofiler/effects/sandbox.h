/*
 * Keeps an extra run of the program (any run but the one real run) from changing anything outside
 * itself. Each system call is checked before it happens. Calls known to be harmless are allowed,
 * changes to files go to an overlay, and output that expects no answer is dropped. Anything else
 * stops the run.
 */
#pragma once

#include "arch/arch.h"
#include "effects/descriptors.h"
#include "effects/file_overlay.h"

struct sandbox {
	struct overlay overlay;
	descriptor_list shared; /* open files that the run shares with the outside */
	descriptor_list socket_pairs; /* socket pairs that the run has made, and so are private */
	char *own_file; /* a path of bbprof's that the run may write to, or NULL */
	bool has_sockets; /* the run has made a socket other than those pairs */
	/* The run is a fork of a snapshot, so any process id that it has saved is stale. */
	bool is_fork;
	bool diverged; /* the run differs from a plain one, and so can never become the real run */
	bool filtered; /* the program from sandbox_filter() is installed */
	/* A call was redirected or skipped, after which the filter lets too much pass. */
	bool needs_all_calls;
};

struct decision {
	enum action {
		ACTION_ALLOW,
		ACTION_REDIRECT, /* the call gets another path */
		ACTION_SKIP, /* the call is not made, and returns @result */
		/*
		 * The fork needs a private copy of the open file, from the measured call's start.
		 */
		ACTION_REOPEN,
		ACTION_STOP,
	} action;
	int argument; /* the index of the redirected argument, or the descriptor to reopen */
	char *path;
	int64_t result;
	char *effect; /* the end of a sentence, as in "writes to /tmp/x"; NULL if allowed */
};

/* A system call that is about to happen. */
struct request {
	struct sandbox *sandbox;
	pid_t tid;
	const struct syscall *call;
	bool sees_all; /* the tracer stops this process at every system call, whatever the filter */
};

/* Creates the sandbox of a newly started program, which inherits the descriptors in @shared. */
NEVER_NULL struct sandbox *sandbox_new(const descriptor_list *shared);
/*
 * Creates the sandbox of a fork. @parent is that of the forked process, or NULL for the real run.
 */
NEVER_NULL struct sandbox *sandbox_fork(const struct sandbox *parent);
void sandbox_free(struct sandbox *sandbox);

struct decision sandbox_decide(const struct request *request);
void decision_deinit(struct decision *decision);
/* Records the sockets that an allowed system call has made. Call it at the call's exit. */
void sandbox_follow(const struct request *request);

/*
 * The state to restore at the exit of a changed system call. It is zeroed if nothing was changed.
 */
struct changed_call {
	enum action action;
	struct regs regs;
	int64_t result;
};

/* Carries out ACTION_REDIRECT or ACTION_SKIP on a thread that is stopped at the call's entry. */
FALLIBLE sandbox_change_call(const struct request *request, const struct decision *decision,
			     struct changed_call *changed);
/*
 * Restores the arguments at a changed call's exit, and gives its result to the thread and *@result.
 */
FALLIBLE sandbox_restore_call(pid_t tid, struct changed_call *changed, int64_t *result);
/* Keeps the thread's process from dumping core, which would be an effect too. */
void sandbox_forbid_core_dump(pid_t tid);
