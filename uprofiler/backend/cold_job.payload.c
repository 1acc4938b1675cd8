#include "backend/cold_job.h"
#include "ptrace/payload.h"

void payload_main(void *data)
{
	const struct cold_job *job = data;

	for (uint64_t i = 0; i < job->count; i++) {
		uint64_t start = job->pages[i] & ~(COLD_CODE | COLD_READ),
			 end = start + job->page_bytes;

		for (uint64_t line = start; line < end; line += job->line_bytes) {
			if (job->pages[i] & COLD_READ)
				(void)*(const volatile char *)line;
			else
				insn_flush_line(line, job->flush_variant);
		}
		if (job->pages[i] & COLD_CODE)
			insn_flush_code(start, end);
	}
	insn_fence();
	for (;;)
		insn_trap();
}
