#include "ptrace/event_loop.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "platform/sched_deadline.h"
#include "process/terminal.h"
#include "ptrace/breakpoint.h"
#include "ptrace/follow_fork.h"
#include "ptrace/sandbox_hooks.h"
#include "ptrace/sigtrap.h"
#include "ptrace/syscall_restart.h"
#include "util/clock.h"

/* Takes bbprof's pinning from a thread that is about to go under SCHED_DEADLINE, which forbids it.
 */
static void unpin_for_deadline(struct tracee *tracee, const struct task *task)
{
	const struct syscall *call = &task->syscall;

	if (call->number != SYS_sched_setattr || tracee->scheduling->passthrough)
		return;

	pid_t tid = (pid_t)call->args[0] ?: task->tid;

	if (tracee_task(tracee, tid) && sched_deadline_is_requested(task->tid, call->args[1]))
		scheduling_release(tracee->scheduling, tid);
}

static struct error *on_syscall_entry(struct tracee *tracee, struct task *task,
				      const struct __ptrace_syscall_info *info, struct event *event)
{
	/*
	 * A 32-bit call has other numbers, so it gets -1. At a seccomp stop, info->seccomp has the
	 * same layout as info->entry.
	 */
	task->syscall.number = info->arch == ARCH_AUDIT ? (long)info->entry.nr : -1;
	memcpy(task->syscall.args, info->entry.args, sizeof(task->syscall.args));
	task->in_syscall = true;
	task->syscall_start_ns = clock_now_ns();
	event->kind = task->child ? EVENT_NONE : EVENT_SYSCALL_ENTRY;
	event->syscall = task->syscall;
	TRY(sandbox_on_syscall_entry(tracee, task));
	if (!tracee->sandbox)
		unpin_for_deadline(tracee, task);
	return NULL;
}

static struct error *on_syscall(struct tracee *tracee, struct task *task, struct event *event)
{
	struct __ptrace_syscall_info info = { 0 };

	/* Fail rather than let a call proceed that the sandbox has not checked. */
	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info) < 0)
		return errno == ESRCH ? NULL : error_system("cannot read the target's system call");
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY ||
	    (info.op == PTRACE_SYSCALL_INFO_SECCOMP && !task->in_syscall))
		return on_syscall_entry(tracee, task, &info, event);
	if (info.op != PTRACE_SYSCALL_INFO_EXIT)
		return NULL;

	event->kind = task->child ? EVENT_NONE : EVENT_SYSCALL_EXIT;
	event->syscall = task->syscall;
	event->syscall.result = info.exit.rval;
	task->syscall.number = -1;
	task->in_syscall = false;
	TRY(sandbox_on_syscall_exit(tracee, task, &event->syscall));
	syscall_restart_at_exit(tracee, task, &event->syscall);
	return NULL;
}

static struct error *on_signal(struct tracee *tracee, struct task *task, struct event *event)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &info))
		return NULL;

	bool is_trap = event->value == SIGTRAP && info.si_code == ARCH_TRAP_SI_CODE;

	if ((!task->child || task->has_breakpoints) &&
	    (is_trap || (event->value == SIGILL && info.si_code > 0))) {
		TRY(tracee_get_regs(task->tid, &event->regs));
		event->address = (is_trap ? arch_trap_address : arch_pc)(&event->regs);

		const struct breakpoint *ours = breakpoint_find(tracee, event->address);

		if (ours && breakpoint_has_raised(ours, event->value)) {
			event->kind = ours->armed && !task->child ? EVENT_BREAKPOINT : EVENT_NONE;
			arch_set_pc(&event->regs, event->address);
			/* The tracer of a live process knows more about the masks. */
			if (!tracee->is_live)
				sigtrap_block_again(task->tid);
			TRY(tracee_set_regs(task->tid, &event->regs));
			return task->child ? follow_fork_on_trap(tracee, ours, event) : NULL;
		}
	}
	syscall_restart_at_signal(tracee, task, event->value);
	task->signal = event->value;
	event->kind = task->child ? EVENT_NONE : EVENT_SIGNAL;
	event->address = info.si_code > 0 ? arch_fault_address(&info) : 0;
	return NULL;
}

/*
 * Removes the breakpoints from a forked child, which is not measured. The child is then detached,
 * unless it has to stay in the parent's sandbox. If forks are followed, it stays as it is.
 */
static struct error *release_child(struct tracee *parent, pid_t pid)
{
	CLEANUP(tracee_deinit) struct tracee child;
	struct wait_status wait_status;

	tracee_init(&child, pid, parent->ownership, parent->scheduling);
	child.deadline_ns = parent->deadline_ns;
	TRY(tracee_wait(&child, &pid, &wait_status));
	if (child.reaped)
		return NULL;
	TRY(tracee_open_memory(&child));
	parent->has_forked = true;
	if (!parent->follows_forks)
		breakpoint_clear_child(parent, &child);
	scheduling_release(parent->scheduling, pid);
	if (parent->sandbox || parent->follows_forks) {
		tracee_add_child_task(parent, pid);
		tracee_task(parent, pid)->stopped = true;
		tracee_task(parent, pid)->has_breakpoints = parent->follows_forks;
		child.tasks.count = 0;
		child.reaped = true;
		return NULL;
	}
	tracee_add_child(parent, pid);
	child.reaped = !ptrace(PTRACE_DETACH, pid, NULL, NULL);
	return NULL;
}

static struct error *on_child(struct tracee *tracee, struct task *parent, int how)
{
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &child))
		return NULL;

	AUTO_FREE char *as_thread = xasprintf("/proc/%d/task/%lu", tracee->pid, child);
	bool is_thread = !access(as_thread, F_OK);

	/* The real run detaches its children, so a run that keeps one traced cannot become real. */
	if (tracee->sandbox && (how != PTRACE_EVENT_CLONE || !is_thread))
		tracee->sandbox->diverged = true;
	if (parent->child) {
		bool has_breakpoints = parent->has_breakpoints;

		tracee_add_child_task(tracee, (pid_t)child);
		if (tracee_task(tracee, (pid_t)child))
			tracee_task(tracee, (pid_t)child)->has_breakpoints = has_breakpoints;
		return NULL;
	}
	if (how == PTRACE_EVENT_VFORK) {
		parent->in_vfork = tracee->has_vforked = true;
		tracee_add_task(tracee, (pid_t)child, true);
		return NULL;
	}

	if (!is_thread)
		return how == PTRACE_EVENT_CLONE && kill((pid_t)child, 0) ?
			       NULL : /* a thread that has ended already */
			       release_child(tracee, (pid_t)child);

	/* Under SCHED_FIFO on one core, a thread that spins for another would wait forever. */
	scheduling_demote(tracee->scheduling, parent->tid);
	scheduling_demote(tracee->scheduling, (pid_t)child);
	scheduling_spread(tracee->scheduling, (pid_t)child);
	tracee->threaded = true;
	tracee_add_task(tracee, (pid_t)child, false);
	return NULL;
}

static struct error *on_exec(struct tracee *tracee, struct task *task, struct event *event)
{
	unsigned long former_tid;

	task->changed.action = ACTION_ALLOW;
	task->restarted = (struct restarted_call){ 0 };
	task->has_breakpoints = false;
	if (task->child) {
		/* A thread that calls exec takes the id of its process, and reports no exit. */
		if (!ptrace(PTRACE_GETEVENTMSG, task->tid, NULL, &former_tid) &&
		    (pid_t)former_tid != task->tid)
			tracee_forget_task(tracee, (pid_t)former_tid);
		return NULL;
	}
	if (task->is_vfork_child) {
		scheduling_release(tracee->scheduling, task->tid);
		if (tracee->sandbox) {
			task->is_vfork_child = false;
			task->child = true;
			return NULL;
		}
		tracee_add_child(tracee, task->tid);
		ptrace(PTRACE_DETACH, task->tid, NULL, NULL);
		tracee_forget_task(tracee, task->tid);
		return NULL;
	}
	event->kind = EVENT_EXEC;
	tracee->breakpoints.count = 0;
	/* The new program may deny access to its memory. It can still be waited for. */
	error_free(tracee_open_memory(tracee));
	return NULL;
}

struct error *event_give_terminal(const struct tracee *tracee)
{
	/* Each thread reports the stop, so the terminal may have been passed already. */
	if (tracee->is_real &&
	    (terminal_is_foreground(tracee->pid) || terminal_pass(getpgrp(), tracee->pid))) {
		kill(-tracee->pid, SIGCONT);
		return NULL;
	}
	return error_new(STATUS_FAILED,
			 "give it its input through a file or a pipe, or run bbprof under setsid",
			 "the target tried to use the terminal, which bbprof cannot give it here");
}

struct error *event_interpret(struct tracee *tracee, struct wait_status wait_status,
			      struct event *event)
{
	struct task *task = tracee_task(tracee, event->tid);

	event->value = wait_status.value;
	switch (wait_status.kind) {
	case WAIT_STATUS_EXITED:
	case WAIT_STATUS_KILLED:
		if (event->tid == tracee->pid)
			event->kind = wait_status.kind == WAIT_STATUS_EXITED ? EVENT_EXITED :
									       EVENT_KILLED;
		break;
	case WAIT_STATUS_SIGNAL:
		return on_signal(tracee, task, event);
	case WAIT_STATUS_SYSCALL:
		return on_syscall(tracee, task, event);
	case WAIT_STATUS_CHILD:
		return on_child(tracee, task, wait_status.value);
	case WAIT_STATUS_EXEC:
		return on_exec(tracee, task, event);
	case WAIT_STATUS_VFORK_DONE:
		task->in_vfork = false;
		break;
	case WAIT_STATUS_JOB_STOP:
		if (!tracee->scheduling->passthrough &&
		    (wait_status.value == SIGTTIN || wait_status.value == SIGTTOU))
			TRY(event_give_terminal(tracee));
		tracee_resume_task(tracee, event->tid, PTRACE_LISTEN);
		break;
	case WAIT_STATUS_PAUSED:
		syscall_restart_at_signal(tracee, task, 0);
		break;
	case WAIT_STATUS_NONE:
		break;
	}
	return NULL;
}

struct error *event_next(struct tracee *tracee, struct event *event)
{
	do {
		struct wait_status wait_status;

		event->kind = EVENT_NONE;
		event->tid = 0;
		tracee_resume(tracee);
		TRY(tracee_wait(tracee, &event->tid, &wait_status));
		TRY(event_interpret(tracee, wait_status, event));
		if (tracee->follows_forks)
			follow_fork_delay_end(tracee, event);
	} while (event->kind == EVENT_NONE);
	return NULL;
}
