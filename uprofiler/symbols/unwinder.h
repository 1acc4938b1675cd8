/* Unwinds the stack of a stopped thread, and names the code addresses in it. */
#pragma once

#include <sys/types.h>

#include "util/page.h"
#include "util/string_list.h"

struct frame {
	remote_addr pc; /* within the current instruction, or within a caller's call instruction */
	remote_addr sp;
};

typedef VEC(struct frame) frame_list;

/* An unwinder starts zeroed, and serves only one process. */
struct unwinder {
	struct Dwfl *session;
};

/* Returns up to @max frames, possibly none, with the innermost first. The caller frees the list. */
frame_list unwinder_walk(struct unwinder *unwinder, pid_t pid, pid_t tid, size_t max);
void unwinder_deinit(struct unwinder *unwinder);
/* Whether @address lies in a program or library that a walk has seen. */
bool unwinder_knows(const struct unwinder *unwinder, remote_addr address);

/* Returns the name of the function at @pc, or else its file and address. The caller frees it. */
char *unwinder_function(const struct unwinder *unwinder, remote_addr pc);
/*
 * Returns the call site of an allocation and then those of its callers, at most @max and up to
 * main(). @frames are those at the allocator's entry, and wrappers are skipped. A site looks like
 * "make_table (join.c:41)", or "make_table+0x2c" without line numbers. The list is empty if no site
 * is known.
 */
string_list unwinder_call_sites(const struct unwinder *unwinder, const frame_list *frames,
				size_t max);
