#include "regulator/ptrace_throttle.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "ptrace/detach.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/signals.h"

struct error *ptrace_throttle_init(struct ptrace_throttle *ptrace_throttle, pid_t pid,
				   enum ownership ownership, struct sandbox *sandbox)
{
	static const struct scheduling unchanged = { .passthrough = true };
	struct tracee *tracee = &ptrace_throttle->tracee;

	*ptrace_throttle = (struct ptrace_throttle){ .sandbox = sandbox };
	if (sandbox)
		descriptors_rewind(&sandbox->shared);
	tracee_init(tracee, pid, ownership, &unchanged);
	tracee->survives_tracer = ownership == TRACEE_BORROWED;
	tracee->adopts_all = tracee->tasks.at->child = true;
	/* A system call that a stop interrupts can be completed only if its arguments are known. */
	tracee->watch_syscalls = !ARCH_KEEPS_SYSCALL_ARGUMENTS;

	struct error *error = tracee_seize(tracee);

	if (error)
		tracee->tasks.count = 0;
	return error;
}

static struct overrun_timer *overrun_timer_of(struct ptrace_throttle *ptrace_throttle, pid_t tid)
{
	vec_each(timer, &ptrace_throttle->timers) {
		if (timer->tid == tid)
			return timer;
	}
	vec_push(&ptrace_throttle->timers, .tid = tid);
	return &ptrace_throttle->timers.at[ptrace_throttle->timers.count - 1];
}

static void remove_timer(struct ptrace_throttle *ptrace_throttle, pid_t tid)
{
	struct overrun_timer *timer = overrun_timer_of(ptrace_throttle, tid);

	overrun_timer_deinit(timer);
	*timer = ptrace_throttle->timers.at[--ptrace_throttle->timers.count];
}

/* A thread that is killed at a seccomp stop does not make its call. */
static void judge(struct ptrace_throttle *ptrace_throttle, const struct task *task)
{
	CLEANUP(decision_deinit)
	struct decision decision = sandbox_decide(
		&(struct request){ ptrace_throttle->sandbox, task->tid, .call = &task->syscall });

	if (decision.action == ACTION_ALLOW)
		return;
	kill(task->tid, SIGKILL);
	ptrace_throttle_signal(ptrace_throttle, SIGKILL);
	ptrace_throttle->effect = ptrace_throttle->effect ?: xstrdup(decision.effect);
}

struct error *ptrace_throttle_check(const struct ptrace_throttle *ptrace_throttle)
{
	if (!ptrace_throttle->effect)
		return NULL;
	return error_new(STATUS_FAILED,
			 "have it write to standard output; if repeating its effects does no harm, "
			 "--restart exec allows it",
			 "an experiment runs the program many times, and it %s",
			 ptrace_throttle->effect);
}

/* A thread whose system call is being followed stops by itself when that call ends. */
static void ask_to_stop(struct task *task)
{
	if (!task->in_syscall && !task->restarted.return_pc)
		tracee_interrupt(task);
}

/* Holds a thread that has just stopped, or lets it go on. */
static void on_stop(struct ptrace_throttle *ptrace_throttle, struct task *task,
		    struct wait_status wait_status)
{
	if (wait_status.kind == WAIT_STATUS_SYSCALL && wait_status.value && task->in_syscall &&
	    ptrace_throttle->sandbox)
		judge(ptrace_throttle, task);

	bool tripped =
		task->signal &&
		overrun_timer_has_fired(overrun_timer_of(ptrace_throttle, task->tid), task->signal);
	/* A signal that waits in a held thread would be lost if bbprof were killed. */
	bool can_hold = (wait_status.kind == WAIT_STATUS_PAUSED ||
			 wait_status.kind == WAIT_STATUS_SYSCALL) &&
			!task->restarted.return_pc;

	/* Once a write has been cut short, tracing all system calls keeps that from recurring. */
	ptrace_throttle->tracee.watch_syscalls |= task->restarted.is_partial;
	if (tripped)
		task->signal = 0;
	ptrace_throttle->tripped |= tripped;
	if (tripped || (can_hold && ptrace_throttle->holding))
		return;
	/* Any stop uses up an earlier request. */
	if (ptrace_throttle->holding)
		ask_to_stop(task);
	tracee_continue(&ptrace_throttle->tracee, task);
}

static void note_end(struct ptrace_throttle *ptrace_throttle, const struct event *event)
{
	if (ptrace_throttle->ended || (event->kind != EVENT_EXITED && event->kind != EVENT_KILLED))
		return;
	ptrace_throttle->ended = true;
	ptrace_throttle->exit_status =
		event->kind == EVENT_KILLED ? 128 + event->value : event->value;
}

bool ptrace_throttle_serve(struct ptrace_throttle *ptrace_throttle)
{
	/* A program that does nothing but stop must not keep the regulator from its polls. */
	for (size_t turns = 2 * ptrace_throttle->tracee.tasks.count; turns; turns--) {
		struct event event = { 0 };
		struct wait_status wait_status;

		if (!tracee_poll(&ptrace_throttle->tracee, &event.tid, &wait_status))
			return false;
		/* This fails only for a thread that has been killed, whose end is yet to come. */
		error_free(event_interpret(&ptrace_throttle->tracee, wait_status, &event));
		note_end(ptrace_throttle, &event);

		struct task *task = tracee_task(&ptrace_throttle->tracee, event.tid);

		if (!task)
			remove_timer(ptrace_throttle, event.tid);
		else if (task->stopped)
			on_stop(ptrace_throttle, task, wait_status);
	}
	return true;
}

static bool is_held(const struct task *task)
{
	return task->stopped && task->wait_status.kind == WAIT_STATUS_NONE;
}

void ptrace_throttle_stop(struct ptrace_throttle *ptrace_throttle)
{
	bool all = ptrace_throttle->holding && ptrace_throttle->settled;

	ptrace_throttle->settled = ptrace_throttle->holding;
	vec_each(task, &ptrace_throttle->tracee.tasks)
		ptrace_throttle->settled &= task->stopped || !task->interrupted;
	ptrace_throttle->holding = true;
	ptrace_throttle->tripped = false;
	vec_each(task, &ptrace_throttle->tracee.tasks) {
		if (!task->stopped && !task->interrupted &&
		    (all || proc_stat(task->tid).state == 'R'))
			ask_to_stop(task);
	}
}

void ptrace_throttle_resume(struct ptrace_throttle *ptrace_throttle)
{
	if (!ptrace_throttle->holding && !ptrace_throttle->tripped)
		return;
	vec_each(task, &ptrace_throttle->tracee.tasks) {
		if (is_held(task) && ptrace_throttle->holding)
			overrun_timer_arm(overrun_timer_of(ptrace_throttle, task->tid));
		if (is_held(task))
			tracee_continue(&ptrace_throttle->tracee, task);
	}
	ptrace_throttle->holding = ptrace_throttle->tripped = false;
}

void ptrace_throttle_signal(const struct ptrace_throttle *ptrace_throttle, int signal)
{
	vec_each(task, &ptrace_throttle->tracee.tasks) {
		if (!tgkill(task->tid, task->tid, 0))
			kill(task->tid, signal);
	}
}

void ptrace_throttle_kill(struct ptrace_throttle *ptrace_throttle)
{
	for (ptrace_throttle_serve(ptrace_throttle); ptrace_throttle->tracee.tasks.count;
	     ptrace_throttle_serve(ptrace_throttle)) {
		ptrace_throttle_signal(ptrace_throttle, SIGKILL);
		signals_await_child(NS_PER_MS);
	}
}

static void detach(struct ptrace_throttle *ptrace_throttle)
{
	while (ptrace_throttle->timers.count)
		remove_timer(ptrace_throttle, ptrace_throttle->timers.at->tid);
	ptrace_throttle->tracee.is_ending = true;
	error_free(tracee_detach(&ptrace_throttle->tracee, UINT64_MAX, &(struct event){ 0 }));
}

void ptrace_throttle_deinit(struct ptrace_throttle *ptrace_throttle)
{
	if (ptrace_throttle->tracee.ownership == TRACEE_BORROWED)
		detach(ptrace_throttle);
	tracee_deinit(&ptrace_throttle->tracee);
	vec_each(timer, &ptrace_throttle->timers)
		overrun_timer_deinit(timer);
	vec_free(&ptrace_throttle->timers);
	free(ptrace_throttle->effect);
}
