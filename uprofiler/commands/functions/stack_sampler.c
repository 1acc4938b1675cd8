#include "commands/functions/stack_sampler.h"

#include <errno.h>
#include <math.h>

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

	sampler->interval_ns = fmax(mean_ns, INTERVAL_PER_SCAN * (double)scan_ns) *
			       (1 + (double)sampler->samples.count / BACKLOG_SAMPLES);
	sampler->hook.due_ns = now_ns + (uint64_t)(sampler->interval_ns / 2) +
			       random_below(&sampler->random, (uint64_t)sampler->interval_ns);
}

static void interrupt_running_threads(void *context)
{
	struct stack_sampler *sampler = context;
	uint64_t woken_ns = clock_now_ns(), start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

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
	}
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
	vec_push(&sampler->samples, thread->tid, copy_stack(thread->tid, &regs),
		 times.cpu_ns > thread->cpu_ns ? (double)(times.cpu_ns - thread->cpu_ns) :
						 sampler->interval_ns);
	thread->cpu_ns = times.cpu_ns;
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
					   .start_ns = clock_now_ns() };
	vec_each(task, &live->run->tracee.tasks)
		stack_sampler_thread(sampler, task->tid)->cpu_ns =
			thread_times_read(task->tid).cpu_ns;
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
