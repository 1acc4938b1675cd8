/* Unwinds a copy of a thread's stack, so that the thread need not stay stopped meanwhile. */
#pragma once

#include "arch/arch.h"
#include "symbols/debuginfo.h"

struct stack_copy {
	remote_addr start; /* where the first byte was, which is the stack pointer */
	unsigned char *data;
	size_t bytes;

	/* The frame that unwinding has reached. */
	remote_addr pc; /* within the current instruction, or within a caller's call instruction */
	uint64_t regs[ARCH_DWARF_REGS];
};

enum unwind_step {
	UNWIND_CALLER,
	UNWIND_OUTERMOST, /* the frame has no caller */
	UNWIND_LOST, /* the caller is beyond the copy, or cannot be found */
};

/* Returns whether the unwinding tables have an entry for the link-time @address. */
bool stack_copy_covers(const struct debuginfo *debug, uint64_t address);
/*
 * Moves @stack to the caller of its frame, whose code is in the object with @debug and the load
 * @bias. Where there are no tables, or @debug is NULL, it follows the frame pointer.
 */
enum unwind_step stack_copy_unwind(struct stack_copy *stack, const struct debuginfo *debug,
				   uint64_t bias);
