/*
 * Finds the pages that the call touches, without privileges and without faults that the target
 * could notice. One call lists the pages that are present. Then each of those is made a mapping
 * of its own, and after another call the kernel says which mappings were referenced.
 */
#pragma once

#include "effects/seccomp_filter.h"
#include "trial/trial.h"

struct discovery {
	struct footprint *footprint;
	size_t next; /* index of the first page not yet known to be touched or untouched */
	double call_ns; /* rough duration of the call, including its page faults */
	uint64_t syscalls; /* the number of system calls that the call makes */
	double syscall_ticks; /* the time in them, which includes one ptrace stop for each */
	struct syscall_set seen_syscalls;
	bool changes_layout; /* the call maps, unmaps or protects memory */
	bool has_special_memory; /* there are device or hugetlb mappings, which are not measured */
};

/* Fills the footprint with every page that the call may have touched. */
FALLIBLE discover_present(struct trial *trial, struct discovery *discovery);
/*
 * Finds out which pages the call references, for as many as vm.max_map_count allows. Repeat it
 * until discover_is_done().
 */
FALLIBLE discover_referenced(struct trial *trial, struct discovery *discovery);
/* Returns whether all pages are decided. If so, drops the untouched ones from the footprint. */
bool discover_is_done(struct discovery *discovery);
