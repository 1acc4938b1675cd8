/* Instructions that C has no words for. Payloads use them too, so nothing here calls a library. */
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

/* Waits for the flushes so far. */
static inline void insn_fence(void)
{
	asm volatile("mfence" : : : "memory");
}

static inline long insn_syscall(long number, uint64_t a, uint64_t b, uint64_t c)
{
	asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
	return number;
}

/* For each turn of a loop that waits. */
static inline void insn_relax(void)
{
	__asm__ volatile("pause" : : : "memory");
}

static inline void insn_trap(void)
{
	asm volatile("int3" : : : "memory");
}

/* Whether atomic accesses to @word succeed. Here they always do, at the price of a bus lock. */
static inline bool insn_try_atomics(uint64_t *word)
{
	(void)word;
	return true;
}
