/*
 * Keeps a snapshot: a fork of the target at the function's entry, which is forked again for each
 * trial. It is valid only while the call needs nothing that a fork lacks, and changes nothing that
 * a fork shares. The sandbox enforces that for system calls. A misuse of memory fails with
 * CAUSE_NOT_ISOLATED before it happens, and the error's message is the reason.
 */
#pragma once

#include "target/traced_run.h"

/* Memory that a fork shares or lacks. It is protected, so that a misuse of it faults. */
struct forbidden_range {
	struct range range;
	const char *reason;
};

/* A zeroed struct means that there is no snapshot. */
struct snapshot {
	struct run run;
	VEC(struct forbidden_range) forbidden;
	VEC(int) reopened; /* descriptors that the call uses, which each copy opens anew */
};

/* Forks @original, which is stopped at the entry with the mappings @maps, and is left unchanged. */
FALLIBLE snapshot_take(struct snapshot *snapshot, struct run *original, const struct maps *maps);
/* Adds @fd to the descriptors that snapshot_reopen_files() opens anew in each copy. */
void snapshot_stop_sharing(struct snapshot *snapshot, int fd);
FALLIBLE snapshot_reopen_files(const struct snapshot *snapshot, struct run *copy);
void snapshot_deinit(struct snapshot *snapshot);

/* Fails with CAUSE_NOT_ISOLATED if @event, in a copy of the snapshot, misuses a forbidden range. */
FALLIBLE snapshot_check(const struct snapshot *snapshot, bool in_call, const struct event *event,
			const struct syscall_ranges *affected);
