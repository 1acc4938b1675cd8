#include "ptrace/remote.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "stats/summary.h"
#include "util/file.h"

/* Far from where programs map things, so that their own mappings land where they would have. */
#define PAYLOAD_HINT 0x2000000000ULL
#define STACK_BYTES 4096

static long status_number(const char *status, const char *key)
{
	const char *value = file_field(status, key);

	return value ? strtol(value, NULL, 10) : 0;
}

bool remote_is_filtered(const struct tracee *tracee, pid_t tid)
{
	/* bbprof installs its own filter only after the program has been found to have none. */
	if (tracee->sandbox && tracee->sandbox->filtered)
		return false;

	AUTO_FREE char *ours = file_read("/proc/self/status");
	AUTO_FREE char *theirs = file_read("/proc/%d/status", tid);

	/* Linux counts filters since 5.9. A container's filter, which both have, is harmless. */
	return status_number(ours, "Seccomp") != status_number(theirs, "Seccomp") ||
	       status_number(ours, "Seccomp_filters") != status_number(theirs, "Seccomp_filters");
}

struct error *remote_check_allowed(const struct tracee *tracee, pid_t tid)
{
	if (!remote_is_filtered(tracee, tid))
		return NULL;
	return error_new(
		STATUS_FAILED, "turn the program's sandbox off while you profile it",
		"the target has a seccomp filter, which could kill it when it is measured");
}

static struct error *lost_target(int signal)
{
	return error_because(CAUSE_CRASHED,
			     error_new(STATUS_FAILED,
				       "check whether it was killed, or ran out of memory",
				       "the target ended while it was being prepared (%s)",
				       signal ? strsignal(signal) : "it exited"));
}

/* A signal that cannot be blocked is added to @delayed. */
static struct error *run_to_trap(struct tracee *tracee, pid_t tid, int request, pid_t *child,
				 sigset_t *delayed)
{
	for (;;) {
		unsigned long message;
		struct wait_status wait_status;
		siginfo_t info;

		tracee_resume_task(tracee, tid, request);
		TRY(tracee_wait(tracee, &tid, &wait_status));
		if (wait_status.kind == WAIT_STATUS_EXITED ||
		    wait_status.kind == WAIT_STATUS_KILLED)
			return lost_target(
				wait_status.kind == WAIT_STATUS_KILLED ? wait_status.value : 0);
		if (wait_status.kind == WAIT_STATUS_CHILD &&
		    !ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message))
			*child = (pid_t)message;
		if (wait_status.kind != WAIT_STATUS_SIGNAL ||
		    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info))
			continue;
		if (info.si_code <= 0 || wait_status.value == SIGSTOP)
			sigaddset(delayed, wait_status.value);
		else
			return wait_status.value == SIGTRAP ? NULL : lost_target(wait_status.value);
	}
}

/* A thread's state, put aside while it does other work. */
struct detour {
	struct regs saved;
	struct volatile_regs vectors;
	uint64_t mask;
	unsigned char scratch[sizeof(arch_syscall_then_trap)];
	pid_t child;
	sigset_t delayed;
};

static void detour_deinit(struct detour *detour)
{
	free(detour->vectors.data);
}

static struct error *detour_begin(struct tracee *tracee, pid_t tid, struct detour *detour)
{
	detour->child = 0;
	sigemptyset(&detour->delayed);
	TRY(tracee_get_regs(tid, &detour->saved));
	detour->vectors = arch_save_volatile_regs(tid);
	TRY(tracee_read(tracee, tracee->scratch, detour->scratch, sizeof(detour->scratch)));
	TRY(tracee_write(tracee, tracee->scratch, arch_syscall_then_trap, sizeof(detour->scratch)));
	detour->mask = tracee_block_signals(tid);
	return NULL;
}

static struct error *detour_end(struct tracee *tracee, pid_t tid, const struct detour *detour)
{
	TRY(tracee_write(tracee, tracee->scratch, detour->scratch, sizeof(detour->scratch)));
	tracee_set_mask(tid, detour->mask);
	if (detour->vectors.data &&
	    ptrace(PTRACE_SETREGSET, tid, detour->vectors.set,
		   &(struct iovec){ detour->vectors.data, detour->vectors.bytes }))
		return error_system("cannot set the target's vector registers");
	return tracee_set_regs(tid, &detour->saved);
}

static struct error *detour_run(struct tracee *tracee, pid_t tid, struct detour *detour,
				const struct regs *regs, int request)
{
	TRY(tracee_set_regs(tid, regs));
	return run_to_trap(tracee, tid, request, &detour->child, &detour->delayed);
}

static struct error *detour_finish(struct tracee *tracee, pid_t tid, const struct detour *detour)
{
	for (int signal = 1; signal < SIGRTMIN; signal++) {
		if (sigismember(&detour->delayed, signal))
			tgkill(tracee->pid, tid, signal);
	}
	return detour_end(tracee, tid, detour);
}

static struct regs syscall_regs(const struct tracee *tracee, const struct detour *detour,
				const struct syscall *call)
{
	struct regs regs = detour->saved;

	arch_set_pc(&regs, tracee->scratch);
	arch_set_syscall(&regs, call);
	return regs;
}

static struct error *inject(struct tracee *tracee, pid_t tid, struct detour *detour,
			    struct syscall *call, const char *what)
{
	TRY(detour_begin(tracee, tid, detour));

	struct regs regs = syscall_regs(tracee, detour, call);

	TRY(detour_run(tracee, tid, detour, &regs, PTRACE_CONT));
	TRY(tracee_get_regs(tid, &regs));
	TRY(detour_finish(tracee, tid, detour));
	call->result = arch_syscall_result(&regs);
	if (!syscall_failed(call->result))
		return NULL;
	errno = (int)-call->result;
	return error_errno(STATUS_MACHINE, "check the free memory and the limits in \"ulimit -a\"",
			   "cannot %s", what);
}

struct error *remote_syscall(struct tracee *tracee, pid_t tid, struct syscall *call,
			     const char *what)
{
	CLEANUP(detour_deinit) struct detour detour = { 0 };

	return inject(tracee, tid, &detour, call, what);
}

struct error *remote_clone(struct tracee *tracee, pid_t tid, uint64_t flags, struct tracee *child)
{
	/* Architectures order clone()'s later arguments differently, and all of those are 0. */
	struct syscall call = { SYS_clone, .args = { flags | CLONE_PARENT | SIGCHLD } };
	CLEANUP(detour_deinit) struct detour detour = { 0 };
	struct error *error = inject(tracee, tid, &detour, &call, "fork the target");
	struct wait_status wait_status;

	if (detour.child)
		tracee_init(child, detour.child, TRACEE_OWNED, tracee->scheduling);
	TRY(error);
	child->scratch = tracee->scratch;
	child->injected_bytes = tracee->injected_bytes;
	child->deadline_ns = tracee->deadline_ns;
	TRY(tracee_wait(child, &detour.child, &wait_status));
	if (child->reaped)
		return lost_target(wait_status.value);
	TRY(tracee_open_memory(child));
	return detour_end(child, child->pid, &detour);
}

struct error *remote_load(struct tracee *tracee, pid_t tid, struct blob blob, size_t data_bytes,
			  struct payload *payload)
{
	const char *what = "map memory in the target";
	size_t code_bytes = (uintptr_t)blob.end - (uintptr_t)blob.start;
	size_t data_offset = page_ceil(code_bytes) + page_ceil(STACK_BYTES);
	size_t bytes = data_offset + page_ceil(data_bytes);
	struct syscall map = { SYS_mmap, .args = { PAYLOAD_HINT + tracee->injected_bytes, bytes,
						   PROT_READ | PROT_WRITE,
						   MAP_PRIVATE | MAP_ANONYMOUS, -1 } };

	TRY(remote_syscall(tracee, tid, &map, what));
	tracee->injected_bytes += bytes;
	*payload = (struct payload){ map.result, map.result + data_offset, bytes };

	struct syscall protect = { SYS_mprotect, .args = { payload->code, page_ceil(code_bytes),
							   PROT_READ | PROT_EXEC } };

	/* The kernel keeps the instruction cache in step only for a page that is executable. */
	TRY(remote_syscall(tracee, tid, &protect, what));
	return tracee_write(tracee, payload->code, blob.start, code_bytes);
}

struct error *remote_unload(struct tracee *tracee, pid_t tid, struct payload payload)
{
	tracee->injected_bytes -= payload.bytes;
	return remote_syscall(
		tracee, tid,
		&(struct syscall){ SYS_munmap, .args = { payload.code, payload.bytes } },
		"unmap memory in the target");
}

struct error *remote_drop_pages(struct tracee *tracee, pid_t tid, struct range range, bool *dropped)
{
	/* The second is MADV_DONTNEED_LOCKED, from Linux 5.18. */
	static const int advice[] = { MADV_DONTNEED, 24 };

	*dropped = false;
	for (size_t i = 0; i < ARRAY_SIZE(advice) && !*dropped; i++) {
		struct syscall call = { SYS_madvise, .args = { range.start, range.end - range.start,
							       advice[i] } };
		struct error *error = remote_syscall(tracee, tid, &call, "drop pages");

		if (error && !syscall_failed(call.result))
			return error;
		*dropped = !error;
		error_free(error);
	}
	return NULL;
}

struct error *remote_spare_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare)
{
	const unsigned char *code = arch_syscall_then_trap;

	if (spare->usual)
		return NULL;
	TRY(remote_load(tracee, tid, (struct blob){ code, code + sizeof(arch_syscall_then_trap) },
			0, &spare->payload));
	spare->usual = tracee->scratch;
	tracee->scratch = spare->payload.code;
	return NULL;
}

struct error *remote_default_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare)
{
	if (!spare->usual)
		return NULL;
	tracee->scratch = spare->usual;
	spare->usual = 0;
	return remote_unload(tracee, tid, spare->payload);
}

struct error *remote_call(struct tracee *tracee, pid_t tid, struct payload payload)
{
	CLEANUP(detour_deinit) struct detour detour = { 0 };

	TRY(detour_begin(tracee, tid, &detour));

	struct regs regs = detour.saved;

	arch_set_call(&regs, payload.code, payload.data, payload.data);
	TRY(detour_run(tracee, tid, &detour, &regs, PTRACE_CONT));
	return detour_finish(tracee, tid, &detour);
}

/* On a busy core most trips of a batch may wait for a time slice, a hundred times their cost. */
#define MAX_BATCHES 8

/* The median time that an empty system call takes to reach the trap after it. */
static struct error *time_round_trip(struct tracee *tracee, pid_t tid, struct detour *detour,
				     int request, double *median_ticks)
{
	struct regs regs = syscall_regs(tracee, detour, &(struct syscall){ .number = SYS_getppid });
	double ticks[31];

	*median_ticks = INFINITY;
	for (int batch = 0; batch < MAX_BATCHES; batch++) {
		for (size_t i = 0; i < ARRAY_SIZE(ticks); i++) {
			tracee->stopwatch = (struct stopwatch){ 0 };
			TRY(detour_run(tracee, tid, detour, &regs, request));
			ticks[i] = (double)tracee->stopwatch.ticks;
		}
		if (summary_settle(ticks, ARRAY_SIZE(ticks), median_ticks))
			break;
	}
	return NULL;
}

struct error *remote_measure_latency(struct tracee *tracee, pid_t tid, struct latency *latency)
{
	CLEANUP(detour_deinit) struct detour detour = { 0 };
	double watched_ticks;

	TRY(detour_begin(tracee, tid, &detour));
	TRY(time_round_trip(tracee, tid, &detour, PTRACE_CONT, &latency->trap_ticks));
	TRY(time_round_trip(tracee, tid, &detour, PTRACE_SYSCALL, &watched_ticks));
	latency->syscall_ticks = (watched_ticks - latency->trap_ticks) / 2;
	return detour_finish(tracee, tid, &detour);
}
