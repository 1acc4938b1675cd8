/*
 * Detects a call that ends without returning: by longjmp(), an exception, a Go panic, the end of
 * its thread, or exit() if the function is main(). It sets breakpoints in the library functions
 * that do these things. It also notices a switch to another fiber, which does not end the call.
 */
#pragma once

#include "target/traced_run.h"

/* Sets the breakpoints in a run at an entry, unless the target's calls are known to return. */
FALLIBLE nonlocal_exit_watch(struct run *run);
/* Removes the breakpoints. */
FALLIBLE nonlocal_exit_forget(struct run *run);
/* Returns the nonlocal exit whose breakpoint is at @address, or NULL. */
const struct nonlocal_exit *nonlocal_exit_find(const struct run *run, remote_addr address);
/* Handles a thread at one of these breakpoints, and clears run->in_call if the call has ended. */
FALLIBLE nonlocal_exit_follow(struct run *run, const struct event *event);
