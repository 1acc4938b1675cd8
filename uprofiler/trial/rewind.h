/*
 * Takes a snapshot's copy back to the entry after its call, which is cheaper than another fork.
 * That is exact if the call has changed only registers, the pages that were saved and the end of
 * the heap. Its other pages are still shared with the snapshot, so a write to any of them shows as
 * a page fault.
 */
#pragma once

#include "target/run.h"

/* All zeroes is no mark. */
struct rewind_mark {
	struct regs regs;
	int vector_set; /* for PTRACE_SETREGSET */
	size_t vector_bytes;
	void *vectors;
	uint64_t calls, steps_left;
	long faults;
	remote_addr heap_end;
	bool heap_moved;
};

/* Notes all but the memory of a run that is about to make its call. False if it cannot. */
bool rewind_set_mark(struct rewind_mark *mark, struct run *run);
/* Whether what a system call or a signal does can be undone. */
bool rewind_can_undo(struct rewind_mark *mark, const struct event *event);
/* Whether the run has had no page fault since then. */
bool rewind_is_exact(const struct rewind_mark *mark, const struct run *run);
/* @layout is that of the entry. */
FALLIBLE rewind_to_mark(struct rewind_mark *mark, struct run *run, const struct layout *layout);
void rewind_deinit(struct rewind_mark *mark);
