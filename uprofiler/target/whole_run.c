#include "target/whole_run.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/ptrace.h>

#define HOLD_TIMEOUT_NS (60 * NS_PER_S)

bool is_whole_run(const char *function)
{
	return function && strcmp(function, WHOLE_RUN) == 0;
}

static bool ends_process(struct tracee *tracee, const struct event *event)
{
	long number = event->syscall.number;

	return (number == SYS_exit_group ||
		(number == SYS_exit && tracee_count_threads(tracee) == 1)) &&
	       !tracee_task(tracee, event->tid)->is_vfork_child;
}

/* Takes a thread from a system call's entry to its exit without making the call. */
static struct error *skip_syscall(struct tracee *tracee, pid_t tid)
{
	struct wait_status status;

	/* A thread that was killed reports that below. */
	if (!arch_skip_syscall(tid) && errno != ESRCH)
		return error_system("cannot intercept the target's exit");
	/* A seccomp filter sees even a skipped call. */
	do {
		tracee_resume_task(tracee, tid, PTRACE_SYSCALL);
		TRY(tracee_wait(tracee, &tid, &status));
	} while (status.kind == WAIT_STATUS_SYSCALL && status.value == PTRACE_EVENT_SECCOMP);
	if (status.kind != WAIT_STATUS_SYSCALL) {
		tracee_put_back(tracee, tid, status);
		return error_because(CAUSE_CRASHED,
				     error_new(STATUS_FAILED, "check what has killed it",
					       "the target was killed as it exited"));
	}
	tracee_task(tracee, tid)->in_syscall = false;
	tracee_task(tracee, tid)->syscall.number = -1;
	return NULL;
}

struct error *whole_run_catch_exit(struct run *run, const struct event *event, bool *ended)
{
	struct tracee *tracee = &run->tracee;
	struct stopwatch stopwatch = tracee->stopwatch;
	struct regs regs;

	*ended = ends_process(tracee, event);
	if (!*ended)
		return NULL;
	/* A timeout between these steps would leave the exit undone. */
	tracee->deadline_ns = MAX(tracee->deadline_ns, clock_now_ns() + HOLD_TIMEOUT_NS);
	TRY(tracee_get_regs(event->tid, &regs));
	TRY(skip_syscall(tracee, event->tid));
	arch_set_pc(&regs, arch_pc(&regs) - ARCH_SYSCALL_BYTES);
	arch_set_syscall(&regs, &event->syscall);
	TRY(tracee_set_regs(event->tid, &regs));
	TRY(remote_leave_syscall(tracee, event->tid));
	tracee->stopwatch = stopwatch;
	run->tid = event->tid;
	run->target->starts_children |= tracee->has_forked || tracee->has_vforked;
	if (!tracee->is_real)
		run->target->trial_status = (int)(event->syscall.args[0] & 0xff);
	return NULL;
}

void whole_run_warn_of_status(const struct run *run, warning_list *warnings)
{
	if (run->end.kind != EVENT_EXITED || !is_whole_run(run->target->spec.function) ||
	    !run->target->trial_status || run->target->trial_status == run->end.value)
		return;
	warning_add(warnings, "trial_status",
		    "they may have done other work; name a FUNCTION, or give --restart exec if "
		    "repeating the program's effects does no harm",
		    "the trials exited with status %d, and the real run with status %d",
		    run->target->trial_status, run->end.value);
}
