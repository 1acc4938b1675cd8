/* The call chain of a stopped thread, and the names of places in it. */
#pragma once

#include <sys/types.h>

#include "util/page.h"
#include "util/vec.h"

struct frame {
	remote_addr pc; /* within the instruction that is being run, or that made the call */
	remote_addr sp;
};

typedef VEC(struct frame) frame_list;

/* All zeroes until it is used, and then for one process. */
struct unwinder {
	struct Dwfl *session;
};

/* Up to @max frames, the innermost first, for the caller to free. It may find none. */
frame_list unwinder_walk(struct unwinder *unwinder, pid_t pid, pid_t tid, size_t max);
void unwinder_deinit(struct unwinder *unwinder);
/* Whether @address lies in a program or library that a walk has seen. */
bool unwinder_knows(const struct unwinder *unwinder, remote_addr address);

/* The function at @pc, or else its file and address. For the caller to free. */
char *unwinder_function(const struct unwinder *unwinder, remote_addr pc);
/*
 * The place that wanted the memory, given the @frames at an allocator's entry: "make_table
 * (join.c:41)", or "make_table+0x2c" without line numbers. For the caller to free; NULL if unknown.
 */
char *unwinder_call_site(const struct unwinder *unwinder, const frame_list *frames);
