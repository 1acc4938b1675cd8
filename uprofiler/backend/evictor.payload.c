#include "backend/evictor.h"
#include "ptrace/payload.h"

#define SWEEPS_PER_REST 32

/* Without the fence, flushes queue up, and a page's lines are evicted at no steady rate. */
static void flush_page(uint64_t page, uint64_t page_bytes, uint32_t line_bytes, uint32_t variant)
{
	for (uint64_t at = page; at < page + page_bytes; at += line_bytes)
		insn_flush_line(at, variant);
	insn_fence();
}

/*
 * Code can be flushed again before the fetch that missed has used it, and then a call can take
 * hundreds of times as long, or never end. A short rest now and then guarantees progress.
 */
static void rest(uint64_t ticks)
{
	uint64_t start = insn_counter();

	while (insn_counter() - start < ticks)
		;
}

static void sweep_until_paused(volatile struct evictor_job *job)
{
	volatile struct evictor_report *report = &job->report;
	const volatile uint64_t *pages = (const volatile uint64_t *)(job + 1);
	uint64_t last = insn_counter(), quickest = UINT64_MAX / 16;

	for (uint64_t i = 0, sweeps = 0; job->wanted_state == EVICTOR_SWEEPING;) {
		flush_page(pages[i], job->page_bytes, job->line_bytes, job->flush_variant);

		uint64_t now = insn_counter(), ticks = now - last;

		if (ticks < quickest)
			quickest = ticks;
		if (ticks > 8 * quickest + job->stall_ticks)
			report->stalled_ticks += ticks;
		else
			report->swept_ticks += ticks;
		report->pages_flushed++;
		report->last_ticks = last = now;

		/* The target starts only once every page has been flushed. */
		if (++i < job->count)
			continue;
		i = 0;
		report->state = EVICTOR_SWEEPING;
		if (++sweeps % SWEEPS_PER_REST == 0)
			rest(job->rest_ticks);
	}
}

void payload_main(void *data)
{
	volatile struct evictor_job *job = data;

	/* Until it is written, a decoy is the zero page, which the target may be reading. */
	for (uint64_t i = 0; i < job->decoy_count; i++)
		*(volatile char *)(job->decoys + i * job->page_bytes) = 1;
	for (;;) {
		insn_fence();
		sweep_until_paused(job);
		job->report.state = EVICTOR_PAUSED;
		while (job->wanted_state != EVICTOR_SWEEPING)
			;
	}
}
