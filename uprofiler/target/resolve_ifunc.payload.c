#include "target/resolve_ifunc.h"
#include "ptrace/payload.h"

void payload_main(void *data)
{
	struct resolve_job *job = data;

	job->function = ((uint64_t(*)(uint64_t, void *))job->resolver)(job->capabilities, 0);
	for (;;)
		insn_trap();
}
