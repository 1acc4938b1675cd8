#include "regulator/ptrace_throttle.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "ptrace/detach.h"
#include "ptrace/syscall_restart.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/signals.h"

static void init(struct ptrace_throttle *throttle, pid_t pid, enum ownership ownership,
		 struct sandbox *sandbox)
{
	static const struct scheduling unchanged = { .passthrough = true };
	struct tracee *tracee = &throttle->tracee;

	*throttle = (struct ptrace_throttle){ .sandbox = sandbox };
	if (sandbox)
		descriptors_rewind(&sandbox->shared);
	tracee_init(tracee, pid, ownership, &unchanged);
	tracee->adopts_all = tracee->tasks.at->child = true;
	/* A system call that a stop interrupts can be completed only if its arguments are known. */
	tracee->watch_syscalls = !ARCH_KEEPS_SYSCALL_ARGUMENTS;
}

struct error *ptrace_throttle_init(struct ptrace_throttle *throttle, pid_t pid,
				   enum ownership ownership, struct sandbox *sandbox)
{
	init(throttle, pid, ownership, sandbox);

	struct error *error = tracee_seize(&throttle->tracee);

	if (error)
		throttle->tracee.tasks.count = 0;
	return error;
}

void ptrace_throttle_init_empty(struct ptrace_throttle *throttle, pid_t pid)
{
	init(throttle, pid, TRACEE_INDEPENDENT, NULL);
	throttle->tracee.tasks.count = 0;
	/* A timer's signal could outlive the tracer, and SIGWINCH shuts down Apache and nginx. */
	throttle->without_timers = true;
}

/* Returns the timer of @tid, and adds an unarmed one if there is none. */
static struct overrun_timer *overrun_timer_of(struct ptrace_throttle *throttle, pid_t tid)
{
	vec_each(timer, &throttle->timers) {
		if (timer->tid == tid)
			return timer;
	}
	vec_push(&throttle->timers, .tid = tid);
	return &throttle->timers.at[throttle->timers.count - 1];
}

static void remove_timer(struct ptrace_throttle *throttle, pid_t tid)
{
	struct overrun_timer *timer = overrun_timer_of(throttle, tid);

	overrun_timer_deinit(timer);
	*timer = throttle->timers.at[--throttle->timers.count];
}

/*
 * Kills the program if the sandbox forbids the system call at which @task has stopped. A thread
 * that is killed at a seccomp stop does not make its call.
 */
static void check_syscall(struct ptrace_throttle *throttle, const struct task *task)
{
	CLEANUP(decision_deinit)
	struct decision decision = sandbox_decide(
		&(struct request){ throttle->sandbox, task->tid, .call = &task->syscall });

	if (decision.action == ACTION_ALLOW)
		return;
	kill(task->tid, SIGKILL);
	ptrace_throttle_signal(throttle, SIGKILL);
	throttle->effect = throttle->effect ?: xstrdup(decision.effect);
}

struct error *ptrace_throttle_check(const struct ptrace_throttle *throttle)
{
	if (!throttle->effect)
		return NULL;
	return error_new(STATUS_FAILED,
			 "have it write to standard output; if repeating its effects does no harm, "
			 "--restart exec allows it",
			 "an experiment runs the program many times, and it %s", throttle->effect);
}

/* Interrupts @task, unless it is in a traced system call and so will stop at the call's exit. */
static void ask_to_stop(struct task *task)
{
	if (!task->in_syscall && !task->restarted.return_pc)
		tracee_interrupt(task);
}

/* Handles a thread that has just stopped: leaves it stopped, or resumes it. */
static void on_stop(struct ptrace_throttle *throttle, struct task *task,
		    struct wait_status wait_status)
{
	if (wait_status.kind == WAIT_STATUS_SYSCALL && wait_status.value && task->in_syscall &&
	    throttle->sandbox)
		check_syscall(throttle, task);

	bool timer_fired =
		task->signal &&
		overrun_timer_has_fired(overrun_timer_of(throttle, task->tid), task->signal);
	/* A thread is not kept in a signal stop: the signal would be lost if bbprof were killed. */
	bool can_stay_stopped = (wait_status.kind == WAIT_STATUS_PAUSED ||
				 wait_status.kind == WAIT_STATUS_SYSCALL) &&
				!task->restarted.return_pc;

	/* After one interrupted write, trace all system calls so that no other is interrupted. */
	throttle->tracee.watch_syscalls |= task->restarted.is_partial;
	if (timer_fired)
		task->signal = 0;
	if (timer_fired && !throttle->timer_fired)
		throttle->timer_fired_ns = clock_now_ns();
	throttle->timer_fired |= timer_fired;
	if (timer_fired || (can_stay_stopped && throttle->throttled))
		return;
	/* Any stop consumes an earlier PTRACE_INTERRUPT, so the request is repeated. */
	if (throttle->throttled)
		ask_to_stop(task);
	tracee_continue(&throttle->tracee, task);
}

static void record_exit(struct ptrace_throttle *throttle, const struct event *event)
{
	if (throttle->ended || (event->kind != EVENT_EXITED && event->kind != EVENT_KILLED))
		return;
	throttle->ended = true;
	throttle->exit_status = event->kind == EVENT_KILLED ? 128 + event->value : event->value;
}

bool ptrace_throttle_is_releasing(const struct ptrace_throttle *throttle, pid_t tid)
{
	vec_each(releasing, &throttle->releasing) {
		if (*releasing == tid)
			return true;
	}
	return throttle->is_leaving;
}

static void cancel_release(struct ptrace_throttle *throttle, pid_t tid)
{
	vec_each(releasing, &throttle->releasing) {
		if (*releasing == tid)
			*releasing = throttle->releasing.at[--throttle->releasing.count];
	}
}

/*
 * Detaches from a stopped thread, or resumes it if this stop does not allow that. Detaching sets
 * TIF_SIGPENDING, so at the entry of a system call it would interrupt that call.
 */
static void release(struct ptrace_throttle *throttle, struct task *task)
{
	if (!task->restarted.is_partial && (!task->in_syscall || task->in_group_stop)) {
		syscall_restart_before_detach(task);
		if (!ptrace(PTRACE_DETACH, task->tid, NULL, (long)task->signal)) {
			tracee_forget_task(&throttle->tracee, task->tid);
			return;
		}
	}
	if (task->in_group_stop)
		tracee_resume_task(&throttle->tracee, task->tid, PTRACE_LISTEN);
	else
		tracee_continue(&throttle->tracee, task);
}

static void handle_wait_status(struct ptrace_throttle *throttle, pid_t tid,
			       struct wait_status wait_status)
{
	bool is_releasing = ptrace_throttle_is_releasing(throttle, tid);
	struct event event = { .tid = tid };

	/*
	 * A thread that job control has stopped is detached as it is. Interpreting fails only for a
	 * killed thread, whose exit will still be reported.
	 */
	if (!is_releasing || wait_status.kind != WAIT_STATUS_JOB_STOP)
		error_free(event_interpret(&throttle->tracee, wait_status, &event));
	record_exit(throttle, &event);

	struct task *task = tracee_task(&throttle->tracee, tid);

	if (task && task->stopped && is_releasing) {
		release(throttle, task);
		task = tracee_task(&throttle->tracee, tid);
	}
	if (throttle->on_wait_status)
		throttle->on_wait_status(throttle->context, tid, wait_status);
	if (!task) {
		remove_timer(throttle, tid);
		cancel_release(throttle, tid);
	} else if (task->stopped) {
		on_stop(throttle, task, wait_status);
	}
}

bool ptrace_throttle_serve(struct ptrace_throttle *throttle)
{
	/* The loop is bounded, so that a program that stops constantly cannot delay the polls. */
	for (size_t turns = 2 * throttle->tracee.tasks.count; turns; turns--) {
		struct wait_status wait_status;
		pid_t tid;

		if (!tracee_poll(&throttle->tracee, &tid, &wait_status))
			return false;
		handle_wait_status(throttle, tid, wait_status);
	}
	return true;
}

static bool is_kept_stopped(const struct task *task)
{
	return task->stopped && task->wait_status.kind == WAIT_STATUS_NONE;
}

void ptrace_throttle_stop(struct ptrace_throttle *throttle)
{
	bool all = throttle->throttled && throttle->stops_complete;

	throttle->stops_complete = throttle->throttled;
	vec_each(task, &throttle->tracee.tasks)
		throttle->stops_complete &= task->stopped || !task->interrupted;
	throttle->throttled = true;
	throttle->timer_fired = false;
	vec_each(task, &throttle->tracee.tasks) {
		if (task->stopped || task->interrupted)
			continue;
		if ((all &&
		     (!throttle->has_run || throttle->has_run(throttle->context, task->tid))) ||
		    proc_stat(task->tid).state == 'R')
			ask_to_stop(task);
	}
}

void ptrace_throttle_resume(struct ptrace_throttle *throttle)
{
	if (!throttle->throttled && !throttle->timer_fired)
		return;
	vec_each(task, &throttle->tracee.tasks) {
		if (is_kept_stopped(task) && throttle->throttled && !throttle->without_timers)
			overrun_timer_arm(overrun_timer_of(throttle, task->tid));
		if (is_kept_stopped(task))
			tracee_continue(&throttle->tracee, task);
	}
	throttle->throttled = throttle->timer_fired = false;
}

void ptrace_throttle_set_releasing(struct ptrace_throttle *throttle, struct task *task,
				   bool releasing)
{
	cancel_release(throttle, task->tid);
	if (!releasing)
		return;
	vec_push(&throttle->releasing, task->tid);
	if (is_kept_stopped(task))
		tracee_continue(&throttle->tracee, task);
	if (!task->stopped && proc_stat(task->tid).state == 'R')
		ask_to_stop(task);
}

/*
 * Returns whether the tracer's exit would leave @task unharmed, and otherwise leads it to a stop at
 * which it can be detached. A thread that runs could be at the entry of a system call by then.
 */
static bool prepare_to_leave(struct task *task)
{
	char state = proc_stat(task->tid).state;
	bool sleeps = state != 'R' && state != 't';

	if (!state || state == 'Z' || (sleeps && !task->interrupted && !task->restarted.return_pc))
		return true;
	/* The rest of a transfer ends by itself, and the rest of a wait may never. */
	if (!task->stopped && !task->interrupted && !task->restarted.is_partial &&
	    (task->restarted.return_pc || !task->in_syscall))
		tracee_interrupt(task);
	return false;
}

bool ptrace_throttle_leave(struct ptrace_throttle *throttle)
{
	struct tracee *tracee = &throttle->tracee;
	bool is_done = true;

	throttle->is_leaving = true;
	ptrace_throttle_resume(throttle);
	if (ptrace_throttle_serve(throttle) && tracee->tasks.count)
		return false;
	vec_each(task, &tracee->tasks)
		is_done &= prepare_to_leave(task);
	if (!is_done) {
		signals_await_child(NS_PER_MS);
		return false;
	}
	if (tracee_has_wait_status(tracee))
		return false;
	tracee->tasks.count = 0;
	return true;
}

void ptrace_throttle_signal(const struct ptrace_throttle *throttle, int signal)
{
	vec_each(task, &throttle->tracee.tasks) {
		/* The probe succeeds only for a thread group leader. */
		if (!tgkill(task->tid, task->tid, 0))
			kill(task->tid, signal);
	}
}

void ptrace_throttle_kill(struct ptrace_throttle *throttle)
{
	for (ptrace_throttle_serve(throttle); throttle->tracee.tasks.count;
	     ptrace_throttle_serve(throttle)) {
		ptrace_throttle_signal(throttle, SIGKILL);
		signals_await_child(NS_PER_MS);
	}
}

static void detach(struct ptrace_throttle *throttle)
{
	while (throttle->timers.count)
		remove_timer(throttle, throttle->timers.at->tid);
	throttle->tracee.is_ending = true;
	error_free(tracee_detach(&throttle->tracee, UINT64_MAX, &(struct event){ 0 }));
}

void ptrace_throttle_deinit(struct ptrace_throttle *throttle)
{
	if (throttle->tracee.ownership == TRACEE_INDEPENDENT)
		detach(throttle);
	tracee_deinit(&throttle->tracee);
	vec_each(timer, &throttle->timers)
		overrun_timer_deinit(timer);
	vec_free(&throttle->timers);
	vec_free(&throttle->releasing);
	free(throttle->effect);
}
