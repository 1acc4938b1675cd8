/* Capabilities that bbprof may have been given. */
#pragma once

#include <stdbool.h>
#include <sys/capability.h>

/* Makes a permitted capability effective. False if it is not permitted. */
bool capability_raise(cap_value_t capability);
/*
 * Those that the user has: all that bbprof has for root, and otherwise only the ambient ones,
 * since any others came from bbprof's file. For the caller to cap_free().
 */
cap_t capability_of_user(void);
/* Takes @caps, and makes the process one that can be traced. Safe between fork() and exec(). */
bool capability_become(cap_t caps);
