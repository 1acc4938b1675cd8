/* Tests how a non-cacheable page behaves on this machine, in a child process of bbprof. */
#pragma once

#include "util/error.h"

struct probe {
	double penalty; /* load time when non-cacheable / load time when cached */
	enum {
		ATOMICS_WORK,
		ATOMICS_FAULT,
		ATOMICS_NEVER_SUCCEED,
	} atomics;
};

/* Fills in @probe. Atomic accesses are tested only if @with_atomics is set. */
FALLIBLE probe_uncached(int module_fd, bool with_atomics, struct probe *probe);
/* Fails if non-cacheable loads are not slower, unless the machine is emulated. */
FALLIBLE probe_check_effect(const struct probe *probe);
