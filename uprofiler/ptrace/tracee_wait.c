/* Resumes a tracee's threads, and waits for them to stop. tracee.h declares these functions. */
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "arch/time_counter.h"
#include "ptrace/syscall_restart.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/signals.h"

/* Limits one sleep, and so the delay in noticing a Ctrl-C that arrives just before it. */
#define MAX_SLEEP_NS (200 * NS_PER_MS)
/* Up to this many tasks, a waitpid() on each is as fast as asking waitid() which one is ready. */
#define FEW_TASKS 4

static void resume(struct tracee *tracee, struct task *task, int request)
{
	long signal = task->signal;

	task->stopped = task->interrupted = false;
	task->signal = 0;
	tracee->stopwatch.mark = insn_counter();
	/* This fails only for a thread that was killed, and the next wait says so. */
	ptrace(request, task->tid, NULL, signal);
}

/*
 * Returns whether @task must be resumed with PTRACE_SYSCALL. In a sandbox it must, unless the
 * seccomp filter stops it at every call that needs checking.
 */
static bool stops_at_syscalls(const struct tracee *tracee, const struct task *task)
{
	const struct sandbox *sandbox = tracee->sandbox;

	return tracee->watch_syscalls || task->in_syscall || task->restarted.return_pc ||
	       (tracee->is_real && !tracee->is_live && !ARCH_KEEPS_SYSCALL_ARGUMENTS) ||
	       (sandbox && (task->child || !sandbox->filtered || sandbox->needs_all_calls));
}

void tracee_continue(struct tracee *tracee, struct task *task)
{
	resume(tracee, task, stops_at_syscalls(tracee, task) ? PTRACE_SYSCALL : PTRACE_CONT);
}

void tracee_resume(struct tracee *tracee)
{
	vec_each(task, &tracee->tasks) {
		if (!task->stopped || task->wait_status.kind != WAIT_STATUS_NONE || task->held)
			continue;
		if (task->in_group_stop)
			resume(tracee, task, PTRACE_LISTEN);
		else
			tracee_continue(tracee, task);
	}
}

void tracee_release_held(struct tracee *tracee)
{
	vec_each(task, &tracee->tasks)
		task->held = false;
}

void tracee_resume_task(struct tracee *tracee, pid_t tid, int request)
{
	struct task *task = tracee_task(tracee, tid);

	if (task)
		resume(tracee, task, request);
}

static struct wait_status decode(int status)
{
	int event = status >> 16;

	if (WIFEXITED(status))
		return (struct wait_status){ WAIT_STATUS_EXITED, WEXITSTATUS(status) };
	if (WIFSIGNALED(status))
		return (struct wait_status){ WAIT_STATUS_KILLED, WTERMSIG(status) };
	if (WSTOPSIG(status) == (SIGTRAP | 0x80))
		return (struct wait_status){ WAIT_STATUS_SYSCALL, 0 };
	switch (event) {
	case 0:
		return (struct wait_status){ WAIT_STATUS_SIGNAL, WSTOPSIG(status) };
	case PTRACE_EVENT_SECCOMP:
		return (struct wait_status){ WAIT_STATUS_SYSCALL, event };
	case PTRACE_EVENT_EXEC:
		return (struct wait_status){ WAIT_STATUS_EXEC, 0 };
	case PTRACE_EVENT_VFORK_DONE:
		return (struct wait_status){ WAIT_STATUS_VFORK_DONE, 0 };
	case PTRACE_EVENT_STOP:
		return (struct wait_status){ WSTOPSIG(status) == SIGTRAP ? WAIT_STATUS_PAUSED :
									   WAIT_STATUS_JOB_STOP,
					     WSTOPSIG(status) };
	default:
		return (struct wait_status){ WAIT_STATUS_CHILD, event };
	}
}

static void fetch(struct tracee *tracee, struct task *task)
{
	int status;
	pid_t got = waitpid(task->tid, &status, WNOHANG | __WALL);

	if (!got)
		return;
	/* A thread that calls exec vanishes without a status. */
	task->wait_status =
		got < 0 ? (struct wait_status){ WAIT_STATUS_EXITED, 0 } : decode(status);
	task->stopped = !task_is_gone(task);
	tracee->reaped |= task->tid == tracee->pid && task_is_gone(task);
}

/*
 * Fetches the wait statuses that waitid() says are pending, without polling the other tasks.
 * Returns false if a pending status cannot be fetched, as for an unknown task, since it hides any
 * further ones.
 */
static bool fetch_pending(struct tracee *tracee)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
			return false;
		if (!info.si_pid)
			return true;
		/* The task's creator may be killed before it reports the new task. */
		if (tracee->adopts_all)
			tracee_add_child_task(tracee, info.si_pid);

		struct task *task = tracee_task(tracee, info.si_pid);

		if (!task || task->wait_status.kind != WAIT_STATUS_NONE)
			return false;
		fetch(tracee, task);
	}
}

/*
 * Sets *@index to a task that has a wait status: thread @tid, or any if that is 0. Returns false if
 * there is none. It fetches from all threads, since the leader's exit is reported only after all
 * the others'.
 */
static bool find_wait_status(struct tracee *tracee, pid_t tid, size_t *index)
{
	bool fetched = (tracee->tasks.count > FEW_TASKS || tracee->adopts_all) &&
		       !tracee->must_poll_all && fetch_pending(tracee);

	tracee->must_poll_all = false;
	for (size_t i = 0; i < tracee->tasks.count; i++) {
		size_t at = (tracee->next_task + i) % tracee->tasks.count;
		struct task *task = &tracee->tasks.at[at];

		if (task->wait_status.kind == WAIT_STATUS_NONE && !fetched)
			fetch(tracee, task);
		if (task->wait_status.kind != WAIT_STATUS_NONE && (!tid || task->tid == tid)) {
			tracee->next_task = at + 1;
			*index = at;
			return true;
		}
	}
	return false;
}

/* Sleeps until a child changes state. Does the periodic work if none has. */
static void idle(struct tracee *tracee, uint64_t now_ns)
{
	if (signals_await_child(MIN(MAX_SLEEP_NS, tracee->deadline_ns - now_ns)))
		return;

	/* The time that bbprof spends suspended by Ctrl-Z is not the target's fault. */
	uint64_t slept_ns = clock_now_ns() - now_ns;

	tracee->must_poll_all = true;
	if (slept_ns > 5 * MAX_SLEEP_NS)
		tracee->deadline_ns += slept_ns;
	if (tracee->leads_group && !tracee->reaped)
		tracee_add_unreported_threads(tracee, tracee->pid, false);
	if (tracee->on_idle)
		tracee->on_idle(tracee->idle_context);
}

struct error *tracee_timed_out(void)
{
	return error_because(CAUSE_TIMEOUT,
			     error_new(STATUS_FAILED, "raise --timeout", "the target timed out"));
}

/*
 * Waits until find_wait_status() succeeds. A wait for one thread is part of a single-step or an
 * injected call, and aborting that would leave a process that cannot continue. So such a wait
 * ignores the first Ctrl-C, in a live process any, and in the real run the deadline. If it
 * @is_pause, it also ends when the main thread has exited, which that thread does not report while
 * others live.
 */
static struct error *await_wait_status(struct tracee *tracee, pid_t tid, bool is_pause,
				       size_t *index)
{
	for (;;) {
		uint64_t now_ns = clock_now_ns();

		if (!tid && !tracee->is_ending)
			TRY(signals_check());
		else if (!tracee->is_live)
			TRY(signals_check_second());
		if (now_ns >= tracee->deadline_ns && !(tid && (tracee->is_real || tracee->is_live)))
			return tracee_timed_out();
		if (find_wait_status(tracee, tid, index))
			return NULL;
		if (is_pause && tid == tracee->pid && tracee_leader_is_dead(tracee))
			return NULL;
		idle(tracee, now_ns);
	}
}

static void take_wait_status(struct tracee *tracee, size_t index, pid_t *tid,
			     struct wait_status *wait_status)
{
	struct task *task = &tracee->tasks.at[index];

	*tid = task->tid;
	*wait_status = task->wait_status;
	task->in_group_stop = wait_status->kind == WAIT_STATUS_JOB_STOP;
	if (task_is_gone(task))
		tracee_forget_task(tracee, *tid);
	else
		task->wait_status.kind = WAIT_STATUS_NONE;
}

void tracee_put_back(struct tracee *tracee, pid_t tid, struct wait_status wait_status)
{
	/* A thread that has ended was forgotten when its status was consumed. */
	tracee_add_task(tracee, tid, false);
	tracee_task(tracee, tid)->wait_status = wait_status;
}

bool tracee_has_wait_status(struct tracee *tracee)
{
	return find_wait_status(tracee, 0, &(size_t){ 0 });
}

bool tracee_poll(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status)
{
	size_t index = 0;

	if (!find_wait_status(tracee, 0, &index))
		return false;
	take_wait_status(tracee, index, tid, wait_status);
	return true;
}

struct error *tracee_wait(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status)
{
	struct stopwatch *watch = &tracee->stopwatch;
	size_t index = 0;

	TRY(await_wait_status(tracee, *tid, false, &index));

	uint64_t now = insn_counter();

	take_wait_status(tracee, index, tid, wait_status);
	watch->ticks += now - watch->mark;
	watch->mark = now;
	if (wait_status->kind == WAIT_STATUS_SYSCALL)
		watch->syscall_stops++;
	else
		watch->trap_stops++;
	return NULL;
}

void tracee_interrupt(struct task *task)
{
	syscall_restart_note_wait(task);
	task->interrupted = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

struct error *tracee_pause(struct tracee *tracee, pid_t tid)
{
	struct task *task = tracee_task(tracee, tid);

	if (!task || task->stopped || task->in_vfork || task_is_gone(task))
		return NULL;
	tracee_interrupt(task);
	return await_wait_status(tracee, tid, true, &(size_t){ 0 });
}

bool tracee_leader_is_dead(const struct tracee *tracee)
{
	return proc_stat(tracee->pid).state == 'Z';
}

struct error *tracee_pause_all(struct tracee *tracee)
{
	/* Iterate by index: threads can be added meanwhile, which reallocates the list. */
	for (size_t i = 0; i < tracee->tasks.count; i++) {
		const struct task *task = &tracee->tasks.at[i];

		if (!task->stopped && !task->child)
			TRY(tracee_pause(tracee, task->tid));
	}
	return NULL;
}
