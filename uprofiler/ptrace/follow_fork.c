#include "ptrace/follow_fork.h"

#include "ptrace/breakpoint.h"
#include "util/proc.h"

/* Gives the target's core and priority to the tracee's threads, and takes them from its children.
 */
static void place_tasks(struct tracee *tracee)
{
	tracee->threaded = tracee_count_threads(tracee) > 1;
	vec_each(task, &tracee->tasks) {
		if (task->child) {
			scheduling_release(tracee->scheduling, task->tid);
			continue;
		}
		scheduling_place_target(tracee->scheduling, task->tid);
		if (tracee->threaded)
			scheduling_demote(tracee->scheduling, task->tid);
	}
}

static struct error *move_to(struct tracee *tracee, pid_t tid)
{
	tracee->first_pid = tracee->pid;
	tracee->delayed_end.kind = WAIT_STATUS_NONE;
	tracee_change_process(tracee, (pid_t)proc_status_number(tid, "Tgid"));
	place_tasks(tracee);
	TRY(tracee_open_memory(tracee));
	/* The process has the breakpoints that were armed at the time of the fork. */
	breakpoint_clear_child(tracee, tracee);
	vec_each(breakpoint, &tracee->breakpoints) {
		breakpoint->awaits_fork = false;
		if (breakpoint->armed)
			TRY(tracee_write(tracee, breakpoint->address, arch_trap, ARCH_TRAP_BYTES));
	}
	return NULL;
}

static struct error *remove_copy(const struct breakpoint *breakpoint, pid_t tid)
{
	struct tracee fork = { .pid = tid, .memory = -1 };
	struct error *error = tracee_open_memory(&fork) ?:
				      tracee_write(&fork, breakpoint->address, breakpoint->saved,
						   ARCH_TRAP_BYTES);

	cleanup_close(&fork.memory);
	return error;
}

struct error *follow_fork_on_trap(struct tracee *tracee, const struct breakpoint *breakpoint,
				  struct event *event)
{
	if (!breakpoint->armed || !breakpoint->awaits_fork)
		return remove_copy(breakpoint, event->tid);
	event->kind = EVENT_BREAKPOINT;
	return move_to(tracee, event->tid);
}

static bool awaits_fork(const struct tracee *tracee)
{
	bool has_fork = false, has_breakpoint = false;

	vec_each(task, &tracee->tasks)
		has_fork |= task->has_breakpoints;
	vec_each(breakpoint, &tracee->breakpoints)
		has_breakpoint |= breakpoint->armed && breakpoint->awaits_fork;
	return has_fork && has_breakpoint;
}

void follow_fork_delay_end(struct tracee *tracee, struct event *event)
{
	if (event->kind == EVENT_EXITED && awaits_fork(tracee)) {
		tracee->delayed_end = (struct wait_status){ WAIT_STATUS_EXITED, event->value };
		event->kind = EVENT_NONE;
	} else if (tracee->delayed_end.kind != WAIT_STATUS_NONE && !awaits_fork(tracee)) {
		*event = (struct event){ EVENT_EXITED, tracee->pid,
					 .value = tracee->delayed_end.value };
		tracee->delayed_end.kind = WAIT_STATUS_NONE;
	}
}
