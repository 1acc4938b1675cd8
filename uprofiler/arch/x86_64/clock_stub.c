/* Implements clock_stub.h for x86-64. */
#include "arch/clock_stub.h"

#include <string.h>

#define JMP 0xe9
/* This opcode was popa, and is illegal in 64-bit mode. */
#define ILLEGAL 0x61
/* The offset of the instruction after rdtsc. */
#define AFTER_RDTSC 15

/* A function that makes calls keeps nothing below its stack pointer, and no flag is changed. */
const unsigned char arch_clock_stub[] = {
	0x48, 0x89, 0x44, 0x24, 0xf0, /* mov %rax, -16(%rsp) */
	0x48, 0x89, 0x54, 0x24, 0xf8, /* mov %rdx, -8(%rsp) */
	0x0f, 0xae, 0xe8, /* lfence */
	0x0f, 0x31, /* rdtsc */
	0xcc, /* int3 */
};

/*
 * Another thread may jump to any of the four bytes of the displacement, so each must be an
 * instruction that traps (instruction punning). With int3 alone the jump leads backward, which a
 * program at a low address has no room for.
 */
size_t arch_jump_targets(remote_addr from, struct range targets[2])
{
	const int32_t displacements[] = { (int32_t)0xcccccccc, ILLEGAL << 24 | 0xcccccc };
	size_t count = 0;

	for (size_t i = 0; i < 2; i++) {
		int64_t to = (int64_t)from + ARCH_JUMP_BYTES + displacements[i];

		if (to > 0)
			targets[count++] = (struct range){ to, to + 1 };
	}
	return count;
}

void arch_make_jump(unsigned char code[ARCH_JUMP_BYTES], remote_addr from, remote_addr to)
{
	uint32_t displacement = (uint32_t)(to - from - ARCH_JUMP_BYTES);

	code[0] = JMP;
	memcpy(code + 1, &displacement, sizeof(displacement));
}

bool arch_jump_piece_is_illegal(const unsigned char code[ARCH_TRAP_BYTES])
{
	return *code == ILLEGAL;
}

uint64_t arch_undo_clock_stub(struct regs *regs, remote_addr stub,
			      const uint64_t saved[CLOCK_STUB_SAVED_WORDS])
{
	uint64_t ticks = regs->user.rdx << 32 | (uint32_t)regs->user.rax;

	if (regs->user.rip >= stub + AFTER_RDTSC) {
		regs->user.rax = saved[0];
		regs->user.rdx = saved[1];
	}
	return ticks;
}
