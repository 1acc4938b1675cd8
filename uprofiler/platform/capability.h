/* Capabilities that bbprof may have been given. */
#pragma once

#include <stdbool.h>
#include <sys/capability.h>

/* Makes a permitted capability effective. Returns false if it is not permitted. */
bool capability_raise(cap_value_t capability);
/*
 * Returns the user's own capabilities, for the caller to cap_free(). For root these are all of
 * bbprof's. Otherwise they are only the ambient ones, since any others are bbprof's file
 * capabilities.
 */
cap_t capability_of_user(void);
/*
 * Sets the process's capabilities to @caps, and makes it dumpable so that it can be traced. It is
 * safe to call between fork() and exec().
 */
bool capability_become(cap_t caps);
