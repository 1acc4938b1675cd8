/* Reads and writes a tracee's memory, registers and signal mask. tracee.h declares these. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "ptrace/tracee.h"

struct error *tracee_open_memory(struct tracee *tracee)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", tracee->pid);

	cleanup_close(&tracee->memory);
	tracee->memory = open(path, O_RDWR | O_CLOEXEC);
	return tracee->memory < 0 ? error_system("cannot open the target's memory") : NULL;
}

static struct error *check_transfer(ssize_t done, size_t bytes, const char *verb, remote_addr at)
{
	if (done == (ssize_t)bytes)
		return NULL;
	if (done >= 0)
		errno = done ? EFAULT : ESRCH;
	return error_system("cannot %s the target's memory at 0x%" PRIx64, verb, at);
}

struct error *tracee_read(const struct tracee *tracee, remote_addr from, void *to, size_t bytes)
{
	return check_transfer(pread(tracee->memory, to, bytes, (off_t)from), bytes, "read", from);
}

struct error *tracee_write(const struct tracee *tracee, remote_addr to, const void *from,
			   size_t bytes)
{
	return check_transfer(pwrite(tracee->memory, from, bytes, (off_t)to), bytes, "write", to);
}

struct error *tracee_get_regs(pid_t tid, struct regs *regs)
{
	return arch_get_regs(tid, regs) ? NULL : error_system("cannot read the target's registers");
}

struct error *tracee_set_regs(pid_t tid, const struct regs *regs)
{
	return arch_set_regs(tid, regs) ? NULL : error_system("cannot set the target's registers");
}

bool tracee_has_fault_queued(pid_t tid)
{
	struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	siginfo_t info;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &info) == 1; next.off++) {
		if (info.si_code > 0 &&
		    (SIGNAL_BIT(info.si_signo) & FAULT_SIGNALS & ~tracee_mask(tid)))
			return true;
	}
	return false;
}

remote_addr tracee_rseq_area(pid_t tid)
{
	/* PTRACE_GET_RSEQ_CONFIGURATION, which older C libraries lack. */
	const int request = 0x420f;
	uint64_t configuration[3] = { 0 };

	ptrace(request, tid, sizeof(configuration), configuration);
	return configuration[0];
}

uint64_t tracee_mask(pid_t tid)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask);
	return mask;
}

uint64_t tracee_block_signals(pid_t tid)
{
	/* If a fault raises a blocked signal, the kernel resets the target's handler for it. */
	uint64_t mask = tracee_mask(tid);

	tracee_set_mask(tid, ~FAULT_SIGNALS);
	return mask;
}

void tracee_set_mask(pid_t tid, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}
