/*
 * A fork of the target at the function's entry, which is forked again for each trial. It is right
 * only while the call needs nothing that a fork lacks, and changes nothing that a fork shares.
 * The sandbox sees to that for system calls. A misuse of memory fails with CAUSE_NOT_ISOLATED
 * before it happens, and the error's message is the reason.
 */
#pragma once

#include "target/run.h"

struct forbidden_range {
	struct range range;
	const char *reason;
};

/* All zeroes is no snapshot. */
struct snapshot {
	struct run run;
	VEC(struct forbidden_range)
	fences; /* memory that is protected, so that a misuse of it faults */
	VEC(int) reopened; /* the descriptors that the call uses, of which each copy gets its own */
};

/* @original stands at the entry, with @maps, and is left as it was. */
FALLIBLE snapshot_take(struct snapshot *snapshot, struct run *original, const struct maps *maps);
/* From now on, snapshot_reopen_files() gives each copy a descriptor @fd of its own. */
void snapshot_stop_sharing(struct snapshot *snapshot, int fd);
FALLIBLE snapshot_reopen_files(const struct snapshot *snapshot, struct run *copy);
void snapshot_deinit(struct snapshot *snapshot);

/* Judges an event in a copy of the snapshot. */
FALLIBLE snapshot_check(const struct snapshot *snapshot, bool in_call, const struct event *event,
			const struct syscall_ranges *reach);
