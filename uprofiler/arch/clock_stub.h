/*
 * Declares the code that reads the clock inside the target when a call returns. A jump at the
 * return address leads to a stub, which reads the time counter and then traps. The return address
 * itself stays as it is, so exceptions and garbage collectors can still walk the stack.
 */
#pragma once

#include "arch/arch.h"

extern const unsigned char arch_clock_stub[ARCH_CLOCK_STUB_BYTES];

/* The stub keeps the registers that it needs in this many words right below the stack pointer. */
#define CLOCK_STUB_SAVED_WORDS 2

/*
 * Fills @targets with the addresses that a jump at @from may lead to, and returns how many ranges
 * those are. Where a jump covers several instructions, it is made so that each of them traps.
 */
size_t arch_jump_targets(remote_addr from, struct range targets[2]);
void arch_make_jump(unsigned char code[ARCH_JUMP_BYTES], remote_addr from, remote_addr to);
/* Returns whether the piece of a jump at @code raises SIGILL if a thread starts to run there. */
bool arch_jump_piece_is_illegal(const unsigned char code[ARCH_TRAP_BYTES]);
/*
 * Restores the registers that the stub at @stub has changed so far, from the words that it has
 * @saved. Returns the time counter's value, which is valid if the stub has reached its trap.
 */
uint64_t arch_undo_clock_stub(struct regs *regs, remote_addr stub,
			      const uint64_t saved[CLOCK_STUB_SAVED_WORDS]);
