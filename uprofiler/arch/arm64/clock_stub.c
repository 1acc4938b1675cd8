/* Implements clock_stub.h for arm64. */
#include "arch/clock_stub.h"

#include <string.h>

#include "util/alloc.h"

#define BRANCH 0x14000000U
#define BRANCH_OFFSET_MASK 0x03ffffffU
#define BRANCH_REACH_BYTES (128ULL << 20)
/* The offset of the instruction after mrs. */
#define AFTER_MRS 12

/* The word right below the stack pointer is left alone, since Go keeps its frame pointer there. */
const unsigned char arch_clock_stub[] = {
	0xf0, 0x03, 0x1f, 0xf8, /* stur x16, [sp, #-16] */
	0xdf, 0x3f, 0x03, 0xd5, /* isb */
	0x50, 0xe0, 0x3b, 0xd5, /* mrs x16, cntvct_el0 */
	0x00, 0x00, 0x20, 0xd4, /* brk #0 */
};

size_t arch_jump_targets(remote_addr from, struct range targets[2])
{
	targets[0] = (struct range){ from > BRANCH_REACH_BYTES ? from - BRANCH_REACH_BYTES : 0,
				     from + BRANCH_REACH_BYTES };
	return 1;
}

void arch_make_jump(unsigned char code[ARCH_JUMP_BYTES], remote_addr from, remote_addr to)
{
	uint32_t branch = BRANCH | ((uint32_t)((to - from) / 4) & BRANCH_OFFSET_MASK);

	memcpy(code, &branch, sizeof(branch));
}

/* Returns false: a jump is a single instruction. */
bool arch_jump_piece_is_illegal(UNUSED const unsigned char code[ARCH_TRAP_BYTES])
{
	return false;
}

uint64_t arch_undo_clock_stub(struct regs *regs, remote_addr stub,
			      const uint64_t saved[CLOCK_STUB_SAVED_WORDS])
{
	uint64_t ticks = regs->user.regs[16];

	if (regs->user.pc >= stub + AFTER_MRS)
		regs->user.regs[16] = saved[0];
	return ticks;
}
