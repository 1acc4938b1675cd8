#include "ptrace/tracee.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/time_counter.h"
#include "process/terminal.h"
#include "process/watchdog.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/signals.h"

/* Limits one sleep, and so the delay in noticing a Ctrl-C that arrives just before it. */
#define MAX_SLEEP_NS (200 * NS_PER_MS)
/* Up to this many tasks, a waitpid() on each is as fast as asking waitid() which one is ready. */
#define FEW_TASKS 4

void tracee_init(struct tracee *tracee, pid_t pid, enum ownership ownership,
		 const struct scheduling *scheduling)
{
	*tracee = (struct tracee){ pid, ownership, .memory = -1, .scheduling = scheduling };
	tracee_add_task(tracee, pid, false);
}

static long ptrace_options(bool dies_with_tracer)
{
	return PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
	       PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE |
	       PTRACE_O_TRACESECCOMP | (dies_with_tracer ? PTRACE_O_EXITKILL : 0);
}

struct error *tracee_seize(const struct tracee *tracee)
{
	if (!ptrace(PTRACE_SEIZE, tracee->pid, NULL, ptrace_options(!tracee->survives_tracer)))
		return NULL;
	return error_errno(
		STATUS_MACHINE,
		"ptrace needs kernel.yama.ptrace_scope below 2, no other debugger, and a "
		"container that allows it",
		"cannot trace the target");
}

void tracee_require_tracer(const struct tracee *tracee, const struct task *task, bool required)
{
	if (tracee->survives_tracer)
		ptrace(PTRACE_SETOPTIONS, task->tid, NULL, ptrace_options(required));
}

void tracee_own_group(struct tracee *tracee)
{
	tracee->leads_group = true;
	watchdog_add_group(tracee->pid);
}

void tracee_release_group(struct tracee *tracee)
{
	tracee->leads_group = false;
	watchdog_forget_group(tracee->pid);
}

size_t tracee_count_threads(const struct tracee *tracee)
{
	size_t count = 0;

	vec_each(task, &tracee->tasks)
		count += !task->child;
	return count;
}

struct task *tracee_task(struct tracee *tracee, pid_t tid)
{
	vec_each(task, &tracee->tasks) {
		if (task->tid == tid)
			return task;
	}
	return NULL;
}

void tracee_add_task(struct tracee *tracee, pid_t tid, bool is_vfork_child)
{
	if (!tracee_task(tracee, tid))
		vec_push(&tracee->tasks, .tid = tid, .is_vfork_child = is_vfork_child,
			 .syscall.number = -1);
}

void tracee_add_child_task(struct tracee *tracee, pid_t tid)
{
	siginfo_t info;

	if (tracee_task(tracee, tid) ||
	    waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
		return;
	tracee_add_task(tracee, tid, false);
	tracee_task(tracee, tid)->child = true;
}

void tracee_add_child(struct tracee *tracee, pid_t pid)
{
	size_t kept = 0;

	vec_each(child, &tracee->children) {
		if (poll(&(struct pollfd){ *child, POLLIN, 0 }, 1, 0))
			close(*child);
		else
			tracee->children.at[kept++] = *child;
	}
	tracee->children.count = kept;

	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd >= 0)
		vec_push(&tracee->children, pidfd);
}

void tracee_forget_task(struct tracee *tracee, pid_t tid)
{
	struct task *task = tracee_task(tracee, tid);

	if (task)
		*task = tracee->tasks.at[--tracee->tasks.count];
}

/*
 * Adds every thread in /proc/@pid/task as a task. A thread whose creator died before reporting it
 * would otherwise stay unknown, and keep the leader from being reaped.
 */
static void add_unreported_threads(struct tracee *tracee, pid_t pid, bool of_child)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0 && of_child)
			tracee_add_child_task(tracee, tid);
		else if (tid > 0)
			tracee_add_task(tracee, tid, false);
	}
	closedir(directory);
}

static void reap(pid_t tid)
{
	int status;

	for (;;) {
		pid_t got = waitpid(tid, &status, __WALL);

		if (got < 0 ? errno != EINTR : !WIFSTOPPED(status))
			return;
	}
}

static bool is_gone(const struct task *task)
{
	return task->wait_status.kind == WAIT_STATUS_EXITED ||
	       task->wait_status.kind == WAIT_STATUS_KILLED;
}

/*
 * Kills the traced child processes, and reaps every task but the tracee's leader. A process can be
 * reaped only after its threads, so the first loop over the tasks skips the leaders.
 */
static void reap_other_tasks(struct tracee *tracee)
{
	for (size_t i = 0, known = tracee->tasks.count; i < known; i++) {
		struct task task = tracee->tasks.at[i];

		if ((task.is_vfork_child || task.child) && !is_gone(&task)) {
			kill(task.tid, SIGKILL);
			add_unreported_threads(tracee, task.tid, true);
		}
	}
	for (int leaders = 0; leaders < 2; leaders++) {
		vec_each(task, &tracee->tasks) {
			if (task->tid == tracee->pid || is_gone(task) ||
			    (!leaders && (task->is_vfork_child || task->child) &&
			     !tgkill(task->tid, task->tid, 0)))
				continue;
			reap(task->tid);
			task->wait_status.kind = WAIT_STATUS_KILLED;
		}
	}
}

void tracee_deinit(struct tracee *tracee)
{
	if (!tracee->pid)
		return;
	if (tracee->is_real)
		terminal_pass(tracee->pid, getpgrp());
	if (tracee->leads_group)
		kill(-tracee->pid, SIGKILL);
	watchdog_forget_group(tracee->pid);
	vec_each(child, &tracee->children) {
		if (tracee->leads_group)
			syscall(SYS_pidfd_send_signal, *child, SIGKILL, NULL, 0);
		close(*child);
	}
	vec_free(&tracee->children);
	if (tracee->ownership == TRACEE_BORROWED) {
		tracee->reaped = true;
		tracee->tasks.count = 0;
	}
	if (!tracee->reaped) {
		kill(tracee->pid, SIGKILL);
		if (tracee->leads_group || tracee->threaded)
			add_unreported_threads(tracee, tracee->pid, false);
	}
	reap_other_tasks(tracee);
	if (!tracee->reaped)
		reap(tracee->pid);
	cleanup_close(&tracee->memory);
	sandbox_free(tracee->sandbox);
	free(tracee->first_effect);
	vec_free(&tracee->tasks);
	vec_free(&tracee->breakpoints);
	*tracee = (struct tracee){ 0 };
}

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
	       (tracee->is_real && !ARCH_KEEPS_SYSCALL_ARGUMENTS) ||
	       (sandbox && (task->child || !sandbox->filtered || sandbox->needs_all_calls));
}

void tracee_continue(struct tracee *tracee, struct task *task)
{
	resume(tracee, task, stops_at_syscalls(tracee, task) ? PTRACE_SYSCALL : PTRACE_CONT);
}

void tracee_resume(struct tracee *tracee)
{
	vec_each(task, &tracee->tasks) {
		if (task->stopped && task->wait_status.kind == WAIT_STATUS_NONE &&
		    task->tid != tracee->held_tid)
			tracee_continue(tracee, task);
	}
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
	task->stopped = !is_gone(task);
	tracee->reaped |= task->tid == tracee->pid && is_gone(task);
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
		add_unreported_threads(tracee, tracee->pid, false);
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
 * ignores the first Ctrl-C and, in the real run, the deadline.
 */
static struct error *await_wait_status(struct tracee *tracee, pid_t tid, size_t *index)
{
	for (;;) {
		uint64_t now_ns = clock_now_ns();

		TRY(tid || tracee->is_ending ? signals_check_second() : signals_check());
		if (now_ns >= tracee->deadline_ns && !(tid && tracee->is_real))
			return tracee_timed_out();
		if (find_wait_status(tracee, tid, index))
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
	if (is_gone(task))
		tracee_forget_task(tracee, *tid);
	else
		task->wait_status.kind = WAIT_STATUS_NONE;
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

	TRY(await_wait_status(tracee, *tid, &index));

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
	task->interrupted = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

struct error *tracee_pause(struct tracee *tracee, pid_t tid)
{
	struct task *task = tracee_task(tracee, tid);

	if (!task || task->stopped || task->in_vfork || is_gone(task))
		return NULL;
	tracee_interrupt(task);
	return await_wait_status(tracee, tid, &(size_t){ 0 });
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

		if (!task->stopped && !task->child &&
		    (task->tid != tracee->pid || !tracee_leader_is_dead(tracee)))
			TRY(tracee_pause(tracee, task->tid));
	}
	return NULL;
}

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
