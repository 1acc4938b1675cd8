#include "ptrace/detach.h"

#include <sys/param.h>
#include <sys/ptrace.h>

#include "ptrace/breakpoint.h"
#include "ptrace/syscall_restart.h"
#include "util/clock.h"

/* How often to check whether the main thread has exited, which no wait status announces. */
#define LEADER_POLL_NS (100 * NS_PER_MS)

/*
 * Tries to detach a thread, and returns whether it is done with. If not, the thread has a wait
 * status pending or will report one.
 */
static bool try_detach(struct tracee *tracee, struct task *task)
{
	if (task->wait_status.kind != WAIT_STATUS_NONE)
		return false;
	if (!task->stopped) {
		if (!task->restarted.is_partial)
			tracee_interrupt(task);
		return task->tid == tracee->pid && tracee_leader_is_dead(tracee);
	}
	/*
	 * A detach wakes the thread as a signal does, which would cut short a call that is about to
	 * begin. After an interruption instead, the call's exit stop sets that right.
	 */
	if (task->in_syscall && !task->restarted.is_partial) {
		tracee_interrupt(task);
	} else if (!task->restarted.is_partial && !tracee_has_fault_queued(task->tid)) {
		syscall_restart_before_detach(task);
		if (!ptrace(PTRACE_DETACH, task->tid, NULL, (long)task->signal))
			return true;
	}
	tracee_continue(tracee, task);
	return false;
}

static struct error *handle_next_status(struct tracee *tracee, uint64_t deadline_ns,
					struct event *end)
{
	struct event event = { 0 };
	struct wait_status wait_status;

	tracee->deadline_ns = MIN(clock_now_ns() + LEADER_POLL_NS, deadline_ns);

	struct error *error = tracee_wait(tracee, &event.tid, &wait_status);

	/* A thread that job control has stopped is detached as it is, and stays stopped. */
	if (!error && wait_status.kind != WAIT_STATUS_JOB_STOP) {
		tracee->deadline_ns = deadline_ns;
		error = event_interpret(tracee, wait_status, &event);
	}
	if (event.kind == EVENT_EXITED || event.kind == EVENT_KILLED)
		*end = event;
	if (!error || error->cause != CAUSE_TIMEOUT || clock_now_ns() >= deadline_ns)
		return error;
	error_free(error);
	return NULL;
}

struct error *tracee_detach(struct tracee *tracee, uint64_t deadline_ns, struct event *end)
{
	/* Disarming fails only if the code has been unmapped or the process has died. */
	vec_each(breakpoint, &tracee->breakpoints)
		error_free(breakpoint_disarm(tracee, breakpoint->address));
	for (;;) {
		for (size_t i = tracee->tasks.count; i--;) {
			if (try_detach(tracee, &tracee->tasks.at[i]))
				tracee_forget_task(tracee, tracee->tasks.at[i].tid);
		}
		if (!tracee->tasks.count)
			return NULL;
		TRY(handle_next_status(tracee, deadline_ns, end));
	}
}
