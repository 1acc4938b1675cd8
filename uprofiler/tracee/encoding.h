/* From the name of a perf event to what the kernel takes. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* libpfm4 has a definition of struct perf_event_attr of its own, so that stays out of sight. */
struct encoding {
	uint64_t attributes[32];
};

/* False in a build without libpfm4, which knows no event. */
extern const bool encoding_is_built;

/* Unless the name says otherwise, the event counts in user space only. */
FALLIBLE encoding_find(const char *name, struct encoding *encoding);
