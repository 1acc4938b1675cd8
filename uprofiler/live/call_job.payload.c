#include "live/call_job.h"
#include "ptrace/payload.h"

void payload_main(void *data)
{
	struct call_job *job = data;
	uint64_t rights = job->opens_keys ? insn_swap_key_rights(0) : 0;

	cold_job_run((const struct cold_job *)(job + 1));
	if (job->opens_keys)
		insn_swap_key_rights(rights);
	if (job->has_tags)
		insn_restore_tag_checks(job->regs);
	insn_enter_timed(job->regs);
}
