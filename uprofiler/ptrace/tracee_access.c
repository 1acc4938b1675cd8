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

uint64_t tracee_mask(pid_t tid)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask);
	return mask;
}

uint64_t tracee_block_signals(pid_t tid)
{
	/* If a fault raises a blocked signal, the kernel resets the target's handler for it. */
	const uint64_t faults = 1 << (SIGTRAP - 1) | 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) |
				1 << (SIGILL - 1) | 1 << (SIGFPE - 1) | 1 << (SIGSYS - 1);
	uint64_t mask = tracee_mask(tid);

	tracee_set_mask(tid, ~faults);
	return mask;
}

void tracee_set_mask(pid_t tid, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}
