/* Capabilities that bbprof may have been given. */
#pragma once

#include <stdbool.h>
#include <sys/capability.h>

/* Makes a permitted capability effective. False if it is not permitted. */
bool capability_raise(cap_value_t capability);
