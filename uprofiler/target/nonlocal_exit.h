/*
 * The ways out of a call other than its return: longjmp, an exception or a panic, the end of its
 * thread, and exit() in main(). They are seen through traps in the functions that make them.
 */
#pragma once

#include "target/run.h"

/* Sets the traps in a run that stands at an entry, unless the target is known not to need them. */
FALLIBLE nonlocal_exit_watch(struct run *run);
/* Takes them out again. */
FALLIBLE nonlocal_exit_forget(struct run *run);
/* The trap at @address, or NULL. */
const struct nonlocal_exit *nonlocal_exit_find(const struct run *run, remote_addr address);
/* Deals with a thread at one of the traps during a call, which may then be over. */
FALLIBLE nonlocal_exit_follow(struct run *run, const struct event *event);
