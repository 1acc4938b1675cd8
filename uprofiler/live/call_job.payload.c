#include "live/call_job.h"
#include "ptrace/payload.h"

void payload_main(void *data)
{
	struct call_job *job = data;

	cold_job_run((const struct cold_job *)(job + 1));
	insn_enter_timed(job->regs);
}
