/* The evictor's loop, which runs in the target's address space and flushes a list of pages. */
#include "backend/evictor_job.h"
#include "ptrace/payload.h"

#define PASSES_PER_IDLE 32

/*
 * Flushes every line of a page. Without the fence, flushes would queue up, and the lines would be
 * evicted at an uneven rate.
 */
static void flush_page(uint64_t page, uint64_t page_bytes, uint32_t line_bytes, uint32_t variant)
{
	for (uint64_t at = page; at < page + page_bytes; at += line_bytes)
		insn_flush_line(at, variant);
	insn_fence();
}

/*
 * Spins for @ticks without flushing. A line of code can be flushed again before the fetch that
 * missed has used it, and then a call can take hundreds of times as long, or never end. A short
 * idle period now and then guarantees progress.
 */
static void idle(uint64_t ticks)
{
	uint64_t start = insn_counter();

	while (insn_counter() - start < ticks)
		;
}

static void flush_until_paused(volatile struct evictor_job *job)
{
	volatile struct evictor_report *report = &job->report;
	const volatile uint64_t *pages = (const volatile uint64_t *)(job + 1);
	uint64_t last = insn_counter(), quickest = UINT64_MAX / 16;

	for (uint64_t i = 0, passes = 0; job->wanted_state == EVICTOR_FLUSHING;) {
		flush_page(pages[i], job->page_bytes, job->line_bytes, job->flush_variant);

		uint64_t now = insn_counter(), ticks = now - last;

		if (ticks < quickest)
			quickest = ticks;
		if (ticks > 8 * quickest + job->stall_ticks)
			report->stalled_ticks += ticks;
		else
			report->flush_ticks += ticks;
		report->pages_flushed++;
		report->last_ticks = last = now;

		/* Report the state after a full pass, so that the call starts with all flushed. */
		if (++i < job->count)
			continue;
		i = 0;
		report->state = EVICTOR_FLUSHING;
		if (++passes % PASSES_PER_IDLE == 0)
			idle(job->idle_ticks);
	}
}

void payload_main(void *data)
{
	volatile struct evictor_job *job = data;

	/*
	 * Give each decoy its own frame. Until then it is the zero page, which the target may read.
	 */
	for (uint64_t i = 0; i < job->decoy_count; i++)
		*(volatile char *)(job->decoys + i * job->page_bytes) = 1;
	for (;;) {
		insn_fence();
		flush_until_paused(job);
		job->report.state = EVICTOR_PAUSED;
		while (job->wanted_state != EVICTOR_FLUSHING)
			;
	}
}
