/* Wraps instructions that C cannot express. Payloads use them too, so none calls a library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t insn_counter(void)
{
	uint64_t ticks;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
}

static inline void insn_flush_line(uintptr_t address, uint32_t variant)
{
	(void)variant;
	asm volatile("dc civac, %0" : : "r"(address) : "memory");
}

/* Evicts a range from the instruction cache, which insn_flush_line() leaves alone. */
static inline void insn_flush_code(uintptr_t start, uintptr_t end)
{
	uint64_t cache_type;

	/* Bits 3 to 0 hold the logarithm of the smallest instruction line, in words. */
	asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
	for (; start < end; start += 4U << (cache_type & 0xf))
		asm volatile("ic ivau, %0" : : "r"(start) : "memory");
}

/* Waits until all earlier flushes have completed. */
static inline void insn_fence(void)
{
	asm volatile("dsb sy" : : : "memory");
}

/*
 * Gives this thread the @rights to protection keys, where 0 allows all. Returns the old ones. They
 * are POR_EL0, with the bits inverted that allow reading, executing and writing.
 */
static inline uint64_t insn_swap_key_rights(uint64_t rights)
{
	const uint64_t all = 0x7777777777777777;
	uint64_t old;

	asm volatile("mrs %0, s3_3_c10_c2_4; msr s3_3_c10_c2_4, %1; isb"
		     : "=&r"(old)
		     : "r"(rights ^ all)
		     : "memory");
	return old ^ all;
}

/* Undoes the tag check override of arch_set_call(), unless the saved @regs had it. Needs MTE. */
static inline void insn_restore_tag_checks(const uint64_t *regs)
{
	const int pstate = 33, tag_check_override = 1 << 25;

	if (!(regs[pstate] & tag_check_override))
		asm volatile(".inst 0xd503409f" : : : "memory"); /* msr tco, #0 */
}

static inline long insn_syscall(long number, uint64_t a, uint64_t b, uint64_t c)
{
	register long x8 asm("x8") = number;
	register uint64_t x0 asm("x0") = a;
	register uint64_t x1 asm("x1") = b;
	register uint64_t x2 asm("x2") = c;

	asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return (long)x0;
}

/* Tells the processor that this is an iteration of a spin loop. */
static inline void insn_relax(void)
{
	__asm__ volatile("yield" : : : "memory");
}

static inline void insn_trap(void)
{
	asm volatile("brk #0" : : : "memory");
}

/*
 * Loads the registers from the struct regs at @words, stores the time counter in words[34], and
 * jumps to the function at whose entry those registers were taken. No signal may be delivered
 * meanwhile.
 */
__attribute__((noreturn)) static inline void insn_enter_timed(uint64_t *words)
{
	/* Any call may clobber x17. Unlike br, ret needs no landing pad in the function. */
	asm volatile("mov x17, %0; ldr x16, [x17, #248]; mov sp, x16\n"
		     "ldp x0, x1, [x17]; ldp x2, x3, [x17, #16]; ldp x4, x5, [x17, #32]\n"
		     "ldp x6, x7, [x17, #48]; ldp x8, x9, [x17, #64]; ldp x10, x11, [x17, #80]\n"
		     "ldp x12, x13, [x17, #96]; ldp x14, x15, [x17, #112]\n"
		     "ldp x18, x19, [x17, #144]; ldp x20, x21, [x17, #160]\n"
		     "ldp x22, x23, [x17, #176]; ldp x24, x25, [x17, #192]\n"
		     "ldp x26, x27, [x17, #208]; ldp x28, x29, [x17, #224]; ldr x30, [x17, #240]\n"
		     "isb; mrs x16, cntvct_el0; isb; str x16, [x17, #272]\n"
		     "ldr x16, [x17, #128]; ldr x17, [x17, #256]; ret x17"
		     :
		     : "r"(words)
		     : "memory");
	__builtin_unreachable();
}

/* Returns whether atomic accesses to @word succeed. On non-cacheable memory they may also fault. */
static inline bool insn_try_atomics(uint64_t *word)
{
	uint32_t failed = 1;
	uint64_t value;

	for (int tries = 0; failed && tries < 1000; tries++)
		asm volatile("ldxr %0, %2; stxr %w1, %0, %2"
			     : "=&r"(value), "=&r"(failed), "+Q"(*word));
	/* This uses the atomic instructions of Armv8.1, if the processor has them. */
	if (!failed)
		__atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
	return !failed;
}
