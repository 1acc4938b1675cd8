#include "ptrace/tracee.h"

#include <errno.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/terminal.h"
#include "process/watchdog.h"
#include "util/proc.h"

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

bool tracee_seize_thread(const struct tracee *tracee, pid_t tid)
{
	return !ptrace(PTRACE_SEIZE, tid, NULL,
		       ptrace_options(tracee->ownership != TRACEE_INDEPENDENT));
}

bool tracee_suspend_seccomp(const struct tracee *tracee, pid_t tid, bool suspended)
{
	return !ptrace(PTRACE_SETOPTIONS, tid, NULL,
		       ptrace_options(tracee->ownership != TRACEE_INDEPENDENT) |
			       (suspended ? PTRACE_O_SUSPEND_SECCOMP : 0));
}

struct error *tracee_seize(const struct tracee *tracee)
{
	if (tracee_seize_thread(tracee, tracee->pid))
		return NULL;
	return error_errno(
		STATUS_MACHINE,
		"ptrace needs kernel.yama.ptrace_scope below 2, no other debugger, and a "
		"container that allows it",
		"cannot trace the target");
}

void tracee_require_tracer(const struct tracee *tracee, const struct task *task, bool required)
{
	if (tracee->ownership == TRACEE_INDEPENDENT)
		ptrace(PTRACE_SETOPTIONS, task->tid, NULL, ptrace_options(required));
}

void tracee_own_group(struct tracee *tracee)
{
	if (tracee->ownership != TRACEE_OWNED)
		return;
	tracee->leads_group = true;
	watchdog_add_group(tracee->pid);
}

void tracee_release_group(struct tracee *tracee)
{
	tracee->leads_group = false;
	watchdog_forget_group(tracee->pid);
}

static bool is_thread_of(pid_t pid, pid_t tid)
{
	return !tgkill(pid, tid, 0) || errno == EPERM;
}

void tracee_change_process(struct tracee *tracee, pid_t pid)
{
	const struct task *leader = tracee_task(tracee, pid);

	tracee->pid = pid;
	tracee->reaped = !leader || task_is_gone(leader);
	vec_each(task, &tracee->tasks) {
		bool was_own = !task->child;

		task->child = tracee->reaped || !is_thread_of(pid, task->tid);
		task->has_breakpoints = task->child && (was_own || task->has_breakpoints);
		task->is_vfork_child = false;
	}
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

void tracee_add_unreported_threads(struct tracee *tracee, pid_t pid, bool of_child)
{
	thread_list threads AUTO_VEC = proc_threads(pid);

	vec_each(tid, &threads) {
		if (of_child)
			tracee_add_child_task(tracee, *tid);
		else
			tracee_add_task(tracee, *tid, false);
	}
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

bool task_is_gone(const struct task *task)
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

		if ((task.is_vfork_child || task.child) && !task_is_gone(&task)) {
			kill(task.tid, SIGKILL);
			tracee_add_unreported_threads(tracee, task.tid, true);
		}
	}
	for (int leaders = 0; leaders < 2; leaders++) {
		vec_each(task, &tracee->tasks) {
			if (task->tid == tracee->pid || task_is_gone(task) ||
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
	/* The process group and the terminal belong to the first process. */
	if (tracee->first_pid)
		tracee_change_process(tracee, tracee->first_pid);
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
	if (tracee->ownership != TRACEE_OWNED) {
		tracee->reaped = true;
		tracee->tasks.count = 0;
	}
	if (!tracee->reaped) {
		kill(tracee->pid, SIGKILL);
		if (tracee->leads_group || tracee->threaded)
			tracee_add_unreported_threads(tracee, tracee->pid, false);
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
