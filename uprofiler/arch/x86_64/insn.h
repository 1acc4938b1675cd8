/* Wraps instructions that C cannot express. Payloads use them too, so none calls a library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	FLUSH_CLFLUSH,
	FLUSH_CLFLUSHOPT,
};

static inline uint64_t insn_counter(void)
{
	uint32_t low, high;

	asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

static inline void insn_flush_line(uintptr_t address, uint32_t variant)
{
	if (variant == FLUSH_CLFLUSHOPT)
		asm volatile("clflushopt (%0)" : : "r"(address) : "memory");
	else
		asm volatile("clflush (%0)" : : "r"(address) : "memory");
}

/* Evicts a range from the instruction cache. On x86, insn_flush_line() has done that already. */
static inline void insn_flush_code(uintptr_t start, uintptr_t end)
{
	(void)start;
	(void)end;
}

/* Waits until all earlier flushes have completed. */
static inline void insn_fence(void)
{
	asm volatile("mfence" : : : "memory");
}

/* Gives this thread the @rights to protection keys, where 0 allows all. Returns the old ones. */
static inline uint64_t insn_swap_key_rights(uint64_t rights)
{
	uint32_t old, high;

	asm volatile("rdpkru" : "=a"(old), "=d"(high) : "c"(0));
	asm volatile("wrpkru" : : "a"((uint32_t)rights), "c"(0), "d"(0) : "memory");
	return old;
}

/* Does nothing, since x86-64 has no memory tags. */
static inline void insn_restore_tag_checks(const uint64_t *regs)
{
	(void)regs;
}

static inline long insn_syscall(long number, uint64_t a, uint64_t b, uint64_t c)
{
	asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return number;
}

/* Tells the processor that this is an iteration of a spin loop. */
static inline void insn_relax(void)
{
	__asm__ volatile("pause" : : : "memory");
}

static inline void insn_trap(void)
{
	asm volatile("int3" : : : "memory");
}

/*
 * Loads the registers from the struct regs at @words, stores the time counter in words[34], and
 * jumps to the function at whose entry those registers were taken. No signal may be delivered
 * meanwhile.
 */
__attribute__((noreturn)) static inline void insn_enter_timed(uint64_t *words)
{
	/* No register is free for the jump, but the word below the function's stack pointer is. */
	asm volatile("mov 128(%0), %%rax; mov 152(%0), %%rdx; mov %%rax, -8(%%rdx)\n"
		     "mov %0, %%rsp\n"
		     "pop %%r15; pop %%r14; pop %%r13; pop %%r12; pop %%rbp\n"
		     "pop %%rbx; pop %%r11; pop %%r10; pop %%r9; pop %%r8\n"
		     "lfence; rdtsc; lfence\n"
		     "mov %%eax, 192(%%rsp); mov %%edx, 196(%%rsp)\n"
		     "pop %%rax; pop %%rcx; pop %%rdx; pop %%rsi; pop %%rdi\n"
		     "mov 32(%%rsp), %%rsp\n"
		     "jmp *-8(%%rsp)"
		     :
		     : "D"(words)
		     : "memory");
	__builtin_unreachable();
}

/* Returns whether atomic accesses to @word succeed. On x86 they do, at worst with a bus lock. */
static inline bool insn_try_atomics(uint64_t *word)
{
	(void)word;
	return true;
}
