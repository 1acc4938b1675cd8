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
	size_t next; /* the first page still in doubt */
	double call_ns; /* roughly, with its page faults */
	uint64_t syscalls; /* that the call makes */
	struct syscall_set default_calls;
	bool changes_layout;
	bool has_special_memory;
};

/* Fills the footprint with every page that the call may have touched. */
FALLIBLE discover_present(struct trial *trial, struct discovery *discovery);
/* Settles as many pages as the limit on mappings allows. Repeat until discover_is_done(). */
FALLIBLE discover_referenced(struct trial *trial, struct discovery *discovery);
bool discover_is_done(struct discovery *discovery);
