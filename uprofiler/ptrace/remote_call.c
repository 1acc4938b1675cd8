#include "ptrace/remote_call.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "platform/sched_deadline.h"
#include "stats/summary.h"
#include "util/proc.h"

/* Where payloads are mapped: far from the program's own mappings, so that those do not move. */
#define PAYLOAD_HINT 0x2000000000ULL
#define STACK_BYTES 4096

bool remote_is_filtered(const struct tracee *tracee, pid_t tid)
{
	/* bbprof installs its own filter only in a program that was found to have none. */
	if (tracee->sandbox && tracee->sandbox->filtered)
		return false;

	/*
	 * Linux counts filters since 5.9. A container's filter applies to bbprof as well, and is
	 * harmless.
	 */
	return proc_status_number(getpid(), "Seccomp") != proc_status_number(tid, "Seccomp") ||
	       proc_status_number(getpid(), "Seccomp_filters") !=
		       proc_status_number(tid, "Seccomp_filters");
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

/*
 * Resumes a thread until it reaches a trap instruction. Signals that arrive meanwhile because they
 * could not be blocked are added to @delayed. If the thread forks, *@child is the new process.
 */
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

/* The state of a thread, saved while it runs injected code. */
struct saved_context {
	struct regs saved;
	struct volatile_regs vectors;
	uint64_t mask;
	unsigned char scratch[sizeof(arch_syscall_then_trap)]; /* the overwritten code */
	pid_t child; /* the process that the injected call has created, or 0 */
	sigset_t delayed; /* signals to send again afterwards */
};

static void context_deinit(struct saved_context *context)
{
	free(context->vectors.data);
}

/* Saves the thread's state, blocks its signals, and writes a system call at tracee->scratch. */
static struct error *context_save(struct tracee *tracee, pid_t tid, struct saved_context *context)
{
	context->child = 0;
	sigemptyset(&context->delayed);
	TRY(tracee_get_regs(tid, &context->saved));
	context->vectors = arch_save_volatile_regs(tid);
	TRY(tracee_read(tracee, tracee->scratch, context->scratch, sizeof(context->scratch)));
	TRY(tracee_write(tracee, tracee->scratch, arch_syscall_then_trap,
			 sizeof(context->scratch)));
	context->mask = tracee_block_signals(tid);
	return NULL;
}

static struct error *context_restore(struct tracee *tracee, pid_t tid,
				     const struct saved_context *context)
{
	TRY(tracee_write(tracee, tracee->scratch, context->scratch, sizeof(context->scratch)));
	tracee_set_mask(tid, context->mask);
	if (context->vectors.data &&
	    ptrace(PTRACE_SETREGSET, tid, context->vectors.set,
		   &(struct iovec){ context->vectors.data, context->vectors.bytes }))
		return error_system("cannot set the target's vector registers");
	return tracee_set_regs(tid, &context->saved);
}

static struct error *run_with_regs(struct tracee *tracee, pid_t tid, struct saved_context *context,
				   const struct regs *regs, int request)
{
	TRY(tracee_set_regs(tid, regs));
	return run_to_trap(tracee, tid, request, &context->child, &context->delayed);
}

/* Sends the delayed signals again, and restores the thread. */
static struct error *context_finish(struct tracee *tracee, pid_t tid,
				    const struct saved_context *context)
{
	for (int signal = 1; signal < SIGRTMIN; signal++) {
		if (sigismember(&context->delayed, signal))
			tgkill(tracee->pid, tid, signal);
	}
	return context_restore(tracee, tid, context);
}

static struct regs syscall_regs(const struct tracee *tracee, const struct saved_context *context,
				const struct syscall *call)
{
	struct regs regs = context->saved;

	arch_set_pc(&regs, tracee->scratch);
	arch_set_syscall(&regs, call);
	return regs;
}

static struct error *inject(struct tracee *tracee, pid_t tid, struct saved_context *context,
			    struct syscall *call, const char *what)
{
	TRY(context_save(tracee, tid, context));

	struct regs regs = syscall_regs(tracee, context, call);

	TRY(run_with_regs(tracee, tid, context, &regs, PTRACE_CONT));
	TRY(tracee_get_regs(tid, &regs));
	TRY(context_finish(tracee, tid, context));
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
	CLEANUP(context_deinit) struct saved_context context = { 0 };

	return inject(tracee, tid, &context, call, what);
}

struct error *remote_clone(struct tracee *tracee, pid_t tid, uint64_t flags, struct tracee *child)
{
	/* Architectures order clone()'s later arguments differently, and all of those are 0. */
	struct syscall call = { SYS_clone, .args = { flags | CLONE_PARENT | SIGCHLD } };
	CLEANUP(context_deinit) struct saved_context context = { 0 };
	bool is_deadline_task = sched_deadline_allow_fork(tid, true);
	struct error *error = inject(tracee, tid, &context, &call, "fork the target");
	struct wait_status wait_status;

	if (is_deadline_task)
		sched_deadline_allow_fork(tid, false);
	if (context.child)
		tracee_init(child, context.child, TRACEE_OWNED, tracee->scheduling);
	TRY(error);
	child->scratch = tracee->scratch;
	child->injected_bytes = tracee->injected_bytes;
	child->deadline_ns = tracee->deadline_ns;
	TRY(tracee_wait(child, &context.child, &wait_status));
	if (child->reaped)
		return lost_target(wait_status.value);
	TRY(tracee_open_memory(child));
	return context_restore(child, child->pid, &context);
}

struct error *remote_load(struct tracee *tracee, pid_t tid, struct blob blob, size_t data_bytes,
			  struct payload *payload)
{
	const char *what = "map memory in the target";
	size_t code_bytes = (uintptr_t)blob.end - (uintptr_t)blob.start;
	size_t data_offset = page_ceil(code_bytes) + page_ceil(STACK_BYTES);
	size_t bytes = data_offset + page_ceil(data_bytes);
	struct syscall map = { SYS_mmap,
			       .args = { PAYLOAD_HINT + tracee->injected_bytes, bytes,
					 PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1 } };

	TRY(remote_syscall(tracee, tid, &map, what));
	tracee->injected_bytes += bytes;
	*payload = (struct payload){ map.result, map.result + data_offset, bytes };

	struct syscall protect = { SYS_mprotect, .args = { payload->code + page_ceil(code_bytes),
							   bytes - page_ceil(code_bytes),
							   PROT_READ | PROT_WRITE } };

	/* systemd's MemoryDenyWriteExecute= lets memory become writable, but not executable. */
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

struct error *remote_leave_syscall(struct tracee *tracee, pid_t tid)
{
	struct wait_status wait_status;

	/* The kernel keeps the request while the thread is stopped, and acts on it before any
	 * signal. */
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	tracee_resume_task(tracee, tid, PTRACE_CONT);
	TRY(tracee_wait(tracee, &tid, &wait_status));
	if (wait_status.kind == WAIT_STATUS_PAUSED)
		return NULL;
	tracee_put_back(tracee, tid, wait_status);
	return error_because(CAUSE_AGAIN,
			     error_new(STATUS_FAILED, "run it again",
				       "the target was stopped or killed at a system call"));
}

struct error *remote_advise(struct tracee *tracee, pid_t tid, struct range range, int advice,
			    bool *accepted)
{
	struct syscall call = { SYS_madvise,
				.args = { range.start, range.end - range.start, advice } };
	struct error *error = remote_syscall(tracee, tid, &call, "advise the kernel");

	*accepted = !error;
	if (!syscall_failed(call.result))
		return error;
	error_free(error);
	return NULL;
}

struct error *remote_drop_pages(struct tracee *tracee, pid_t tid, struct range range, bool *dropped)
{
	TRY(remote_advise(tracee, tid, range, MADV_DONTNEED, dropped));
	return *dropped ? NULL : remote_advise(tracee, tid, range, MADV_DONTNEED_LOCKED, dropped);
}

struct error *remote_use_spare_scratch(struct tracee *tracee, pid_t tid,
				       struct spare_scratch *spare)
{
	const unsigned char *code = arch_syscall_then_trap;

	if (spare->original)
		return NULL;
	TRY(remote_load(tracee, tid, (struct blob){ code, code + sizeof(arch_syscall_then_trap) },
			0, &spare->payload));
	spare->original = tracee->scratch;
	tracee->scratch = spare->payload.code;
	return NULL;
}

struct error *remote_restore_scratch(struct tracee *tracee, pid_t tid, struct spare_scratch *spare)
{
	if (!spare->original)
		return NULL;
	tracee->scratch = spare->original;
	spare->original = 0;
	return remote_unload(tracee, tid, spare->payload);
}

struct error *remote_call(struct tracee *tracee, pid_t tid, struct payload payload)
{
	CLEANUP(context_deinit) struct saved_context context = { 0 };

	TRY(context_save(tracee, tid, &context));

	struct regs regs = context.saved;

	arch_set_call(&regs, payload.code, payload.data, payload.data);
	TRY(run_with_regs(tracee, tid, &context, &regs, PTRACE_CONT));
	return context_finish(tracee, tid, &context);
}

/*
 * Limits the retries of a latency measurement. On a busy core, most round trips of a batch may wait
 * for a time slice, which takes a hundred times their real cost.
 */
#define MAX_BATCHES 8

/* Measures the median time from resuming at an empty system call to the trap after it. */
static struct error *time_round_trip(struct tracee *tracee, pid_t tid,
				     struct saved_context *context, int request,
				     double *median_ticks)
{
	struct regs regs =
		syscall_regs(tracee, context, &(struct syscall){ .number = SYS_getppid });
	double ticks[31];

	*median_ticks = INFINITY;
	for (int batch = 0; batch < MAX_BATCHES; batch++) {
		for (size_t i = 0; i < ARRAY_SIZE(ticks); i++) {
			tracee->stopwatch = (struct stopwatch){ 0 };
			TRY(run_with_regs(tracee, tid, context, &regs, request));
			ticks[i] = (double)tracee->stopwatch.ticks;
		}
		if (summary_update_median(ticks, ARRAY_SIZE(ticks), median_ticks))
			break;
	}
	return NULL;
}

struct error *remote_measure_latency(struct tracee *tracee, pid_t tid, struct latency *latency)
{
	CLEANUP(context_deinit) struct saved_context context = { 0 };
	double watched_ticks;

	TRY(context_save(tracee, tid, &context));
	TRY(time_round_trip(tracee, tid, &context, PTRACE_CONT, &latency->trap_ticks));
	TRY(time_round_trip(tracee, tid, &context, PTRACE_SYSCALL, &watched_ticks));
	/* A watched system call adds two stops, one at its entry and one at its exit. */
	latency->syscall_ticks = (watched_ticks - latency->trap_ticks) / 2;
	return context_finish(tracee, tid, &context);
}
