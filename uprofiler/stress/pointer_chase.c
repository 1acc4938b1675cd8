#include "stress/pointer_chase.h"

#include "arch/arch.h"
#include "insn.h"
#include "kprofiler/kprofiler.h"
#include "stats/random.h"
#include "util/alloc.h"

/* A sanitizer's checks would be most of the traffic. */
#define NO_SANITIZE __attribute__((no_sanitize("address", "undefined")))

static uint64_t count_lines(const struct pointer_chase *chase)
{
	return chase->pages * (page_bytes() / KPROFILER_LINE_BYTES);
}

static void **line_at(const struct pointer_chase *chase, uint64_t index)
{
	uint64_t offset = index * KPROFILER_LINE_BYTES;

	return (void **)(chase->start + page_floor(offset) * chase->stride_pages +
			 offset % page_bytes());
}

void pointer_chase_link(const struct pointer_chase *chase)
{
	uint64_t lines = count_lines(chase);
	AUTO_FREE uint32_t *order = xcalloc(lines, sizeof(*order));

	for (uint32_t i = 0; i < lines; i++)
		order[i] = i;
	random_shuffle(&(struct random){ lines }, order, lines);
	for (uint64_t i = 0; i < lines; i++)
		*line_at(chase, order[i]) = line_at(chase, order[(i + 1) % lines]);
}

NO_SANITIZE double pointer_chase_iteration_ticks(const struct pointer_chase *chase)
{
	uint64_t lines = count_lines(chase), start = insn_counter();
	void *volatile *at = (void **)chase->start;

	for (uint64_t i = 0; i < lines; i++)
		at = *at;
	return (double)(insn_counter() - start) / (double)lines;
}

void pointer_chase_flush(const struct pointer_chase *chase)
{
	struct flush_method method = arch_flush_method();

	for (uint64_t i = 0; i < count_lines(chase); i++)
		insn_flush_line((uintptr_t)line_at(chase, i), method.variant);
	insn_fence();
}
