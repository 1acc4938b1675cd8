#include "arch/cold_job.h"
#include "ptrace/payload.h"

void payload_main(void *data)
{
	cold_job_run(data);
	for (;;)
		insn_trap();
}
