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
