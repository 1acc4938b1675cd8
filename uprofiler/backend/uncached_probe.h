/* Tries a non-cacheable page in a process of bbprof's own, to see what this machine makes of it. */
#pragma once

#include "util/error.h"

struct probe {
	double penalty; /* how many times longer loads take */
	enum {
		ATOMICS_WORK,
		ATOMICS_FAULT,
		ATOMICS_NEVER_SUCCEED,
	} atomics;
};

/* Atomic accesses are tried only @with_atomics. */
FALLIBLE probe_uncached(int module_fd, bool with_atomics, struct probe *probe);
/* Fails if the attribute does nothing, unless that is because the machine is emulated. */
FALLIBLE probe_check_effect(const struct probe *probe);
