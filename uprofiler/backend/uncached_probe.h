/* Tests how a non-cacheable page behaves on this machine, in a child process of bbprof. */
#pragma once

#include "platform/cpus.h"

struct probe {
	double penalty; /* load time when non-cacheable / load time when cached */
	enum {
		ATOMICS_WORK,
		ATOMICS_FAULT,
		ATOMICS_NEVER_SUCCEED,
		ATOMICS_TRAP, /* they work, but each one traps into the kernel */
	} atomics;
};

/* Gives the worst result of the types of core that a target can move to by its own affinity. */
FALLIBLE probe_uncached(int module_fd, const struct cpus *cpus, struct probe *probe);
/* Fails if non-cacheable loads are not slower, unless the machine is emulated. */
FALLIBLE probe_check_effect(const struct probe *probe);
/*
 * Fails if an ordinary program would come to harm, or be measured wrongly, by its atomic accesses.
 * Where those fault, so does the kernel's own access for a futex, and arm64 cannot recover from
 * that.
 */
FALLIBLE probe_check_atomics(const struct probe *probe);
/* Returns whether a processor with the @flags of /proc/cpuinfo traps bus locks, given the @cmdline.
 */
bool probe_traps_bus_locks(const char *flags, const char *cmdline);
