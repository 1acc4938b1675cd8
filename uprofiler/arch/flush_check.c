#include "arch/flush_check.h"

#include <sys/param.h>

#include "arch/arch.h"
#include "insn.h"
#include "util/alloc.h"

#define LINES 128
#define WORDS_PER_LINE 16

static uint64_t chase_ticks(const volatile uint64_t *words)
{
	uint64_t start = insn_counter(), at = 0;

	for (int i = 0; i < LINES; i++)
		at = words[at];
	return insn_counter() - start;
}

double cache_flush_penalty(void)
{
	AUTO_FREE uint64_t *words = xcalloc(LINES, WORDS_PER_LINE * sizeof(*words));
	struct flush_method method = arch_flush_method();
	uint64_t cached = UINT64_MAX, flushed = UINT64_MAX;

	/* Link the lines into a pointer chase with no stride for a prefetcher to follow. */
	for (size_t i = 0; i < LINES; i++)
		words[i * WORDS_PER_LINE] = (i * 37 + 11) % LINES * WORDS_PER_LINE;

	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < LINES; i++)
			insn_flush_line((uintptr_t)&words[i * WORDS_PER_LINE], method.variant);
		insn_fence();

		uint64_t cold = chase_ticks(words), warm = chase_ticks(words);

		flushed = MIN(flushed, cold);
		cached = MIN(cached, warm);
	}
	return (double)flushed / (double)MAX(cached, 1U);
}

bool cache_is_emulated(void)
{
	return arch_is_qemu() && cache_flush_penalty() < CACHE_MIN_PENALTY;
}
