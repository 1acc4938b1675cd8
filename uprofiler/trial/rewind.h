/*
 * Takes a fork of a snapshot back to the entry after its call, which is cheaper than another fork.
 * That is exact if the call has changed only registers, the pages that were saved, the end of the
 * heap and anonymous mappings of its own. All other pages are still shared with the snapshot, so a
 * write to any of them shows as a page fault.
 */
#pragma once

#include "target/traced_run.h"

/* The state at the entry, to which a process is rewound. Zeroed until it is first set. */
struct rewind_mark {
	struct regs regs;
	int vector_set; /* for PTRACE_SETREGSET */
	size_t vector_bytes;
	void *vectors;
	uint64_t calls, steps_left;
	long faults; /* the thread's count of page faults before the call */
	remote_addr heap_end;
	bool heap_moved;
	bool layout_changed; /* the heap has moved, or the call has mapped memory */
	VEC(struct range) mapped; /* by the last call, and not unmapped whole */
};

/*
 * Saves the state, except memory, of a run that is about to make its call. Returns false on
 * failure.
 */
bool rewind_set_mark(struct rewind_mark *mark, struct run *run);
/*
 * Returns whether rewinding can undo @event. That holds only for a brk() that keeps the old heap,
 * for a private anonymous mmap() at a new address, and for a munmap() within such a mapping.
 */
bool rewind_can_undo(struct rewind_mark *mark, const struct event *event);
/* Returns whether the run has had no page fault since rewind_set_mark(). */
bool rewind_is_exact(const struct rewind_mark *mark, const struct run *run);
/* Restores the registers and the mappings. @layout is the layout at the entry. */
FALLIBLE rewind_to_mark(struct rewind_mark *mark, struct run *run, const struct layout *layout);
void rewind_deinit(struct rewind_mark *mark);
