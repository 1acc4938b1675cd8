#include "commands/functions/stack_sampler.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "platform/sched_deadline.h"
#include "ptrace/syscall_restart.h"
#include "util/file.h"
#include "util/proc.h"

/* Callers whose frames lie further up the stack than this are not seen. */
#define MAX_STACK_BYTES (128 << 10)
/* The interval starts short, for programs that end soon, and grows with the time so far. */
#define MIN_INTERVAL_NS (200.0 * NS_PER_US)
#define DEFAULT_INTERVAL_NS (2.0 * NS_PER_MS)
#define INTERVAL_PER_ELAPSED 0.004
/* A process that bbprof has attached to runs for so many times a pause between two samples. */
#define INTERVAL_PER_PAUSE 100
#define MIN_ATTACHED_INTERVAL_NS (4.0 * NS_PER_MS)
#define MAX_INTERVAL_NS (20.0 * NS_PER_MS)
#define PAUSE_EWMA_WEIGHT 0.1
#define BUSY_EWMA_WEIGHT 0.01
/* About what it costs a thread to go to sleep and to wake up. */
#define WAIT_CPU_NS (5 * NS_PER_US)
/* The interval is at least so many times what it takes to look at all threads. */
#define INTERVAL_PER_SCAN 10
/* Each time that this many samples wait to be unwound, the interval grows by its own length. */
#define BACKLOG_SAMPLES 64.0
/* The tracer may itself have taken a thread's core this long before it interrupts the thread. */
#define PREEMPTION_NS (20 * NS_PER_US)
/* ERESTARTSYS, the first of the kernel's own codes for a system call that a signal has ended. */
#define FIRST_RESTART_ERROR 512

struct thread_times thread_times_read(pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/schedstat", tid);
	struct thread_times times = { 0 };
	char *at = text;

	if (text) {
		times.cpu_ns = strtoull(at, &at, 10);
		times.queued_ns = strtoull(at, &at, 10);
		times.timeslices = strtoull(at, &at, 10);
	}
	return times;
}

struct sampled_thread *stack_sampler_thread(struct stack_sampler *sampler, pid_t tid)
{
	vec_each(thread, &sampler->threads) {
		if (thread->tid == tid)
			return thread;
	}
	vec_push(&sampler->threads, .tid = tid);
	return &sampler->threads.at[sampler->threads.count - 1];
}

static void forget_ended_threads(struct stack_sampler *sampler)
{
	for (size_t i = sampler->threads.count; i--;) {
		if (!tracee_task(&sampler->live->run->tracee, sampler->threads.at[i].tid))
			sampler->threads.at[i] = sampler->threads.at[--sampler->threads.count];
	}
}

/* Draws the time of the next sample, so that it keeps in step with no periodic work. */
static void schedule(struct stack_sampler *sampler, uint64_t scan_ns)
{
	uint64_t now_ns = clock_now_ns();
	double mean_ns =
		sampler->live->thread.is_started ?
			fmin(fmax(INTERVAL_PER_PAUSE * sampler->pause_ns, MIN_ATTACHED_INTERVAL_NS),
			     MAX_INTERVAL_NS) :
			fmin(MIN_INTERVAL_NS +
				     INTERVAL_PER_ELAPSED * (double)(now_ns - sampler->start_ns),
			     DEFAULT_INTERVAL_NS);

	/* A look at sleeping threads does not pause them, so an idle process is looked at more. */
	mean_ns = fmax(mean_ns * sampler->busy_share, MIN_INTERVAL_NS);
	sampler->interval_ns = fmax(mean_ns, INTERVAL_PER_SCAN * (double)scan_ns) *
			       (1 + (double)sampler->samples.count / BACKLOG_SAMPLES);
	sampler->hook.due_ns = now_ns + (uint64_t)(sampler->interval_ns / 2) +
			       random_below(&sampler->random, (uint64_t)sampler->interval_ns);
}

static void interrupt_running_threads(void *context)
{
	struct stack_sampler *sampler = context;
	uint64_t woken_ns = clock_now_ns(), start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	bool is_busy = false;

	forget_ended_threads(sampler);
	vec_each(task, &sampler->live->run->tracee.tasks) {
		if (task->stopped || task->interrupted || task->is_vfork_child || task->in_vfork)
			continue;
		if (proc_stat(task->tid).state != 'R') {
			syscall_restart_note_wait(task);
			continue;
		}

		struct sampled_thread *thread = stack_sampler_thread(sampler, task->tid);

		thread->asked_ns = woken_ns;
		thread->queued_ns = thread_times_read(task->tid).queued_ns;
		tracee_interrupt(task);
		is_busy = true;
	}
	sampler->busy_share += BUSY_EWMA_WEIGHT * (is_busy - sampler->busy_share);
	schedule(sampler, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

/* Copies up to the end of the stack's mapping, where the read comes up short. */
static struct stack_copy copy_stack(pid_t tid, const struct regs *regs)
{
	struct stack_copy stack = { arch_sp(regs), xreallocarray(NULL, MAX_STACK_BYTES, 1),
				    .pc = arch_pc(regs) };
	ssize_t bytes =
		process_vm_readv(tid, &(struct iovec){ stack.data, MAX_STACK_BYTES }, 1,
				 &(struct iovec){ (void *)stack.start, MAX_STACK_BYTES }, 1, 0);

	stack.bytes = bytes > 0 ? bytes : 0;
	stack.data = xreallocarray(stack.data, stack.bytes + 1, 1);
	arch_dwarf_regs(regs, stack.regs);
	return stack;
}

/*
 * Returns whether the thread was waiting for a core when it was interrupted. A server's threads do
 * that mostly in the system calls that wake them or their peers, which would get too much time.
 */
static bool was_queued(const struct sampled_thread *thread, struct thread_times now)
{
	return now.queued_ns - thread->queued_ns >
	       clock_now_ns() - thread->asked_ns + PREEMPTION_NS;
}

/* Returns whether the interruption has ended a sleep that the thread had just begun. */
static bool was_asleep(const struct regs *regs)
{
	int64_t result = arch_syscall_result(regs);

	return arch_in_syscall(regs) && (result == -EINTR || result <= -FIRST_RESTART_ERROR);
}

/* Returns whether the thread is at a system call that exists to wait. */
static bool is_at_wait(pid_t tid, const struct regs *regs)
{
	static const long waits[] = {
#ifdef SYS_poll
		SYS_poll,
		SYS_select,
		SYS_epoll_wait,
		SYS_pause,
#endif
#ifdef SYS_epoll_pwait2
		SYS_epoll_pwait2,
#endif
		SYS_ppoll,
		SYS_pselect6,
		SYS_epoll_pwait,
		SYS_nanosleep,
		SYS_clock_nanosleep,
		SYS_futex,
		SYS_rt_sigtimedwait,
		SYS_rt_sigsuspend,
		SYS_sched_yield,
	};
	unsigned char code[2][ARCH_SYSCALL_BYTES];
	bool is_wait = false;

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		is_wait |= waits[i] == arch_syscall_number(regs);
	/* The program counter is back at the instruction if the call will be restarted. */
	return is_wait &&
	       proc_read_memory(tid, arch_pc(regs) - sizeof(*code), code, sizeof(code)) &&
	       (memcmp(code[0], arch_syscall_then_trap, sizeof(*code)) == 0 ||
		memcmp(code[1], arch_syscall_then_trap, sizeof(*code)) == 0);
}

/*
 * Returns the CPU time that a sample stands for: all that earlier samples have left. But a thread
 * that runs in short bursts is mostly caught as it wakes or goes to sleep, so a sample in a wait
 * gets only the cost of the waits since the last such sample.
 */
static uint64_t take_cpu_ns(struct sampled_thread *thread, struct thread_times times, bool at_wait)
{
	uint64_t cpu_ns = times.cpu_ns - MIN(thread->cpu_ns, times.cpu_ns);

	if (at_wait) {
		cpu_ns = MIN(cpu_ns, (times.timeslices - thread->timeslices) * WAIT_CPU_NS);
		thread->timeslices = times.timeslices;
	}
	thread->cpu_ns += cpu_ns;
	return cpu_ns;
}

static void add_sample(struct stack_sampler *sampler, struct sampled_thread *thread)
{
	struct thread_times times = thread_times_read(thread->tid);
	struct regs regs;

	/* A launched program may end too soon to do without any sample. */
	if (sampler->live->thread.is_started && was_queued(thread, times))
		return;
	/* A thread that has just hit a breakpoint is not where its registers say. */
	if (tracee_has_fault_queued(thread->tid) || !arch_get_regs(thread->tid, &regs) ||
	    was_asleep(&regs))
		return;

	double cpu_ns = times.cpu_ns ?
				(double)take_cpu_ns(thread, times, is_at_wait(thread->tid, &regs)) :
				sampler->interval_ns;

	if (cpu_ns)
		vec_push(&sampler->samples, thread->tid, copy_stack(thread->tid, &regs), cpu_ns);
}

static void take_sample(void *context, pid_t tid)
{
	struct stack_sampler *sampler = context;
	struct sampled_thread *thread = stack_sampler_thread(sampler, tid);
	struct live *live = sampler->live;
	double other_pauses_ns = live->call_pauses_ns;

	if (!thread->asked_ns)
		return;
	add_sample(sampler, thread);
	thread->asked_ns = 0;
	/* These pauses space the samples, and the others space the timed calls. */
	live_note_pause(live, insn_counter() - live->stop_ticks);
	sampler->pause_ns +=
		PAUSE_EWMA_WEIGHT * (live->call_pauses_ns - other_pauses_ns - sampler->pause_ns);
	live->call_pauses_ns = other_pauses_ns;
}

static void note_entry(void *context, pid_t tid)
{
	struct stack_sampler *sampler = context;

	sampler->at_entry = thread_times_read(tid);
}

void stack_sampler_start(struct stack_sampler *sampler, struct live *live, uint64_t seed)
{
	*sampler = (struct stack_sampler){ { 0, interrupt_running_threads, take_sample, note_entry,
					     sampler },
					   live,
					   { seed },
					   .start_ns = clock_now_ns(),
					   .busy_share = 1 };
	/* With slack, the kernel would wake the sampler together with a periodic thread. */
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	sched_deadline_shorten_slice();
	vec_each(task, &live->run->tracee.tasks) {
		struct thread_times times = thread_times_read(task->tid);

		*stack_sampler_thread(sampler, task->tid) =
			(struct sampled_thread){ task->tid, times.cpu_ns,
						 .timeslices = times.timeslices };
	}
	schedule(sampler, 0);
}

void stack_sampler_drop_samples(struct stack_sampler *sampler)
{
	while (sampler->samples.count)
		free(sampler->samples.at[--sampler->samples.count].stack.data);
}

void stack_sampler_deinit(struct stack_sampler *sampler)
{
	stack_sampler_drop_samples(sampler);
	vec_free(&sampler->samples);
	vec_free(&sampler->threads);
}
