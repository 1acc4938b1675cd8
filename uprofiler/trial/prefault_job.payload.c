#include <asm/unistd.h>
#include <linux/mman.h>

#include "ptrace/payload.h"
#include "trial/prefault_job.h"

/* MADV_POPULATE_READ and MADV_POPULATE_WRITE, which exist since Linux 5.14. */
#define POPULATE_READ 22
#define POPULATE_WRITE 23

static long advise(uint64_t start, uint64_t end, int advice)
{
	return insn_syscall(__NR_madvise, start, end - start, advice);
}

/* Makes each page its own mapping, by giving neighboring pages different advice. */
static void split(const struct prefault_job *job, const struct prefault_step *step)
{
	for (uint64_t at = step->start; at < step->end; at += job->page_bytes)
		advise(at, at + job->page_bytes,
		       at & job->page_bytes ? MADV_SEQUENTIAL : MADV_RANDOM);
}

static void populate(const struct prefault_job *job, const struct prefault_step *step)
{
	if (step->op == PREFAULT_READ) {
		advise(step->start, step->end, POPULATE_READ);
	} else if (advise(step->start, step->end, POPULATE_WRITE)) {
		/*
		 * The kernel is too old, or this is a stack that has yet to grow. Touch each page
		 * atomically, since other threads may be writing to it.
		 */
		for (uint64_t at = step->start; at < step->end; at += job->page_bytes)
			__atomic_fetch_or((volatile uint64_t *)at, 0, __ATOMIC_SEQ_CST);
	}
}

static void copy(uint64_t to, uint64_t from, uint64_t bytes)
{
	for (uint64_t at = 0; at < bytes; at += sizeof(uint64_t))
		*(volatile uint64_t *)(to + at) = *(const uint64_t *)(from + at);
}

static void save_or_restore(const struct prefault_job *job)
{
	uint64_t backup = job->backup;

	for (const struct prefault_step *step = job->steps; step < job->steps + job->count;
	     step++) {
		if (step->op != PREFAULT_WRITE)
			continue;
		copy(job->runs ? step->start : backup, job->runs ? backup : step->start,
		     step->end - step->start);
		backup += step->end - step->start;
	}
}

void payload_main(void *data)
{
	struct prefault_job *job = data;
	const struct prefault_step *step, *end = job->steps + job->count;

	for (step = job->steps; !job->runs && step < end; step++) {
		if (step->op == PREFAULT_SPLIT)
			split(job, step);
		else
			populate(job, step);
	}
	if (job->backup)
		save_or_restore(job);
	/* Skip a repeated read of one line per page. The last call has cached at least as much. */
	if (job->runs++ && job->stride_bytes == job->page_bytes)
		end = job->steps;
	/* Read the pages last, so that the kernel's work above does not evict the lines again. */
	for (step = job->steps; step < end; step++) {
		for (uint64_t at = step->start; step->op != PREFAULT_SPLIT && at < step->end;
		     at += job->stride_bytes)
			(void)*(volatile const uint64_t *)at;
	}
	for (;;)
		insn_trap();
}
