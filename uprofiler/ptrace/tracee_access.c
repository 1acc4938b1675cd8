/* Reads and writes a tracee's memory, registers and signal mask. tracee.h declares these. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/ptrace.h>

#include "platform/memory.h"
#include "ptrace/tracee.h"
#include "util/clock.h"
#include "util/proc.h"

/* How often and for how long stop_and_peek() checks whether a thread has stopped. */
#define STOP_POLL_NS (20 * NS_PER_US)
#define STOP_TIMEOUT_NS (10 * NS_PER_S)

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

/* Reads the word at @at through any stopped thread, and returns that thread. Otherwise returns 0,
 * with ESRCH if none is stopped. */
static pid_t peek(const struct tracee *tracee, remote_addr at, long *word)
{
	for (size_t i = 0; i <= tracee->tasks.count; i++) {
		if (i && tracee->tasks.at[i - 1].child)
			continue;

		pid_t tid = i ? tracee->tasks.at[i - 1].tid : tracee->pid;

		errno = 0;
		*word = ptrace(PTRACE_PEEKTEXT, tid, at, NULL);
		if (errno != ESRCH)
			return errno ? 0 : tid;
	}
	return 0;
}

/*
 * Does what peek() does, but first stops a thread if all are running. Its stop is left for
 * tracee_wait() to report.
 */
static pid_t stop_and_peek(const struct tracee *tracee, remote_addr at, long *word)
{
	pid_t tid = peek(tracee, at, word);

	vec_each(task, &tracee->tasks) {
		if (tid || errno != ESRCH)
			break;
		if (task->child || task->in_vfork)
			continue;
		tracee_interrupt(task);
		for (uint64_t end_ns = clock_now_ns() + STOP_TIMEOUT_NS;;) {
			char state = proc_stat(task->tid).state;

			tid = peek(tracee, at, word);
			if (tid || errno != ESRCH || !state || state == 'Z' ||
			    clock_now_ns() > end_ns)
				break;
			clock_sleep_until(clock_now_ns() + STOP_POLL_NS);
		}
	}
	return tid;
}

/*
 * Finishes a transfer of which /proc/PID/mem has @done only a part, and returns the new count. It
 * copies to @to, or else from @from. Since Linux 6.12, that file may heed the protection of a page:
 * always with proc_mem.force_override=never, and with =ptrace once the main thread has exited.
 */
static ssize_t finish_by_ptrace(const struct tracee *tracee, remote_addr address, char *to,
				const char *from, size_t bytes, ssize_t done)
{
	if (!done || (done < 0 && errno != EIO))
		return done;
	for (size_t at = MAX(done, 0), count; at < bytes; at += count) {
		size_t offset = (address + at) % sizeof(long);
		remote_addr aligned = address + at - offset;
		long word;
		pid_t tid = (to ? peek : stop_and_peek)(tracee, aligned, &word);

		if (!tid) {
			errno = EIO;
			return -1;
		}
		count = MIN(sizeof(word) - offset, bytes - at);
		if (to) {
			memcpy(to + at, (char *)&word + offset, count);
			continue;
		}
		memcpy((char *)&word + offset, from + at, count);
		if (ptrace(PTRACE_POKETEXT, tid, aligned, word))
			return -1;
	}
	return (ssize_t)bytes;
}

struct error *tracee_read(const struct tracee *tracee, remote_addr from, void *to, size_t bytes)
{
	ssize_t done = pread(tracee->memory, to, bytes, (off_t)from);

	return check_transfer(finish_by_ptrace(tracee, from, to, NULL, bytes, done), bytes, "read",
			      from);
}

struct error *tracee_write(const struct tracee *tracee, remote_addr to, const void *from,
			   size_t bytes)
{
	if (tracee->keeps_frames)
		memory_drain_lru_batch();

	ssize_t done = pwrite(tracee->memory, from, bytes, (off_t)to);

	return check_transfer(finish_by_ptrace(tracee, to, NULL, from, bytes, done), bytes, "write",
			      to);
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

struct range tracee_rseq_area(pid_t tid)
{
	/* PTRACE_GET_RSEQ_CONFIGURATION, which older C libraries lack. */
	const int request = 0x420f;
	struct {
		uint64_t address;
		uint32_t bytes;
	} area = { 0 };

	ptrace(request, tid, sizeof(area), &area);
	return (struct range){ area.address, area.address + area.bytes };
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
