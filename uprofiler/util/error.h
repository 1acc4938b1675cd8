/* Errors that travel up to the command line with their cause, remedy and exit status. */
#pragma once

#include "util/alloc.h"

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1, /* the experiment failed */
	STATUS_USAGE = 2, /* bad usage or input */
	STATUS_MACHINE = 3, /* this machine cannot do it */
	STATUS_SLOWER = 4, /* diff --fail-above has found a regression */
};

/* The kinds of failure that a caller must tell apart in order to recover. */
enum cause {
	CAUSE_OTHER,
	CAUSE_INTERRUPTED,
	CAUSE_TIMEOUT, /* waiting for the target took too long */
	CAUSE_EXITED,
	CAUSE_CRASHED,
	CAUSE_NOT_ISOLATED, /* the call needs something that a snapshot lacks or shares */
	CAUSE_EFFECT, /* an extra run was about to change something outside itself */
	CAUSE_SHARED_FILE, /* a fork was about to use a descriptor shared with its original */
	CAUSE_TIME_LIMIT, /* the experiment's --time-limit has passed */
	CAUSE_DETACH, /* the real run should not be traced any longer */
	CAUSE_AGAIN, /* the trial does not count, and the next may be fine */
	CAUSE_ABSENT, /* no object loaded so far has the function */
	CAUSE_DAMAGED, /* the target has lost the contents of a page, and must not go on */
	CAUSE_REENTERED, /* other calls pass through the measured call's return address */
	CAUSE_NO_COUNTER, /* the machine has no counter for a perf event */
	CAUSE_PASSED_ON, /* bbprof exits with a program's own status, and prints no message */
};

struct error {
	enum status status;
	enum cause cause;
	char *message;
	char *hint;
};

/* The return type of a function that can fail: NULL on success. */
#define FALLIBLE __attribute__((warn_unused_result)) struct error *

/* Passes an error on to the caller. Whatever the scope holds must have a CLEANUP(). */
#define TRY(call)                                 \
	do {                                      \
		struct error *passed_on = (call); \
		if (passed_on)                    \
			return passed_on;         \
	} while (0)

NEVER_NULL FALLIBLE error_new(enum status status, const char *hint, const char *format, ...)
	PRINTF_LIKE(3);
/* Returns a STATUS_USAGE error with a fixed message. */
NEVER_NULL FALLIBLE error_usage(const char *message, const char *hint);
/* Like error_new(), but appends strerror(errno). EMFILE overrides @status and @hint. */
NEVER_NULL FALLIBLE error_errno(enum status status, const char *hint, const char *format, ...)
	PRINTF_LIKE(3);
/* Returns the error for a system call that has no ordinary reason to fail. */
#define error_system(...) \
	error_errno(STATUS_FAILED, "run \"bbprof doctor\" to check this machine", __VA_ARGS__)

/* These replace the hint, the message or the cause of @error, and return it. */
NEVER_NULL FALLIBLE error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);
NEVER_NULL FALLIBLE error_reword(struct error *error, const char *format, ...) PRINTF_LIKE(2);
NEVER_NULL FALLIBLE error_because(enum cause cause, struct error *error);

void error_free(struct error *error);
