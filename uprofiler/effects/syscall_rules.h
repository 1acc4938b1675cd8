/* Every system call that an extra run may make, and what must be checked first. */
#pragma once

#include <stddef.h>

/* The order matters: the sandbox and the filter test ranges of these values. */
enum rule_kind {
	RULE_FORBIDDEN, /* listed only so that a message can name it */
	RULE_HARMLESS,
	RULE_PROCESS, /* harmless, but it needs the process's own id, timers or children */
	RULE_CLOCK, /* as RULE_PROCESS for a clock of CPU time, which a fork starts anew */
	RULE_FUTEX,
	RULE_MPROTECT,
	RULE_MADVISE,
	RULE_CLONE,
	RULE_CLONE3,
	RULE_SIGNAL,
	RULE_OWN_TASK, /* acts on the task in its argument */

	/* These act on the descriptor in their argument. */
	RULE_READ,
	RULE_WRITE,
	RULE_WRITEV,
	RULE_CHANGE, /* changes the state or size of what the descriptor refers to */
	RULE_TRANSFER, /* copies to that descriptor from the one in @second */
	RULE_FILE_METADATA,
	RULE_DUP,
	RULE_FCNTL,
	RULE_IOCTL,
	RULE_MMAP,
	RULE_SOCKETPAIR,
	RULE_CONNECT,
	RULE_SENDTO,
	RULE_SENDMSG,
	RULE_RECEIVE,

	/* These act on the path in their argument. */
	RULE_LOOKUP,
	RULE_OPEN,
	RULE_OPENAT2,
	RULE_CREATE,
	RULE_REMOVE,
	RULE_RENAME, /* renames it to the path in @second */
	RULE_LINK,
	RULE_TRUNCATE,
	RULE_PATH_METADATA,
};

/* How to check one system call. @argument, @second and @flags are indexes of its arguments. */
struct syscall_rule {
	long number;
	const char *name;
	enum rule_kind kind;
	int argument, second; /* for RULE_SIGNAL, @second is the signal's number */
	int flags; /* 0 if the call has no flags */
	enum {
		PATH_AT = 1, /* the argument before each path is a descriptor of a directory */
		PATH_NOFOLLOW = 2,
	} path;
};

extern const struct syscall_rule syscall_rules[];
extern const size_t syscall_rule_count;

/* Returns the rule for a system call, or NULL if it is unknown, which counts as an effect. */
const struct syscall_rule *syscall_rule_find(long number);
