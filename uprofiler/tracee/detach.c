#include "tracee/detach.h"

#include <sys/ptrace.h>

#include "tracee/breakpoint.h"
#include "util/clock.h"

/* Between two looks at whether the first thread has ended, which nothing announces. */
#define PATIENCE_NS (100 * NS_PER_MS)

/* A thread that is interrupted just as it hits a trap reports the interruption first. */
static bool has_trap_queued(pid_t tid)
{
	struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	siginfo_t info;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &info) == 1; next.off++) {
		if (info.si_signo == SIGTRAP && info.si_code > 0)
			return true;
	}
	return false;
}

/* Returns whether the thread is gone from bbprof's care. If not, it has news to come. */
static bool let_go(struct tracee *tracee, struct task *task)
{
	if (task->news.kind != NEWS_NONE)
		return false;
	if (!task->stopped) {
		tracee_interrupt(task);
		return task->tid == tracee->pid && tracee_leader_is_dead(tracee);
	}
	if (!has_trap_queued(task->tid) &&
	    !ptrace(PTRACE_DETACH, task->tid, NULL, (long)task->signal))
		return true;
	tracee_resume_task(tracee, task->tid, PTRACE_CONT);
	return false;
}

static struct error *take_news(struct run *run)
{
	struct event event = { 0 };
	struct news news;

	run->tracee.deadline_ns = clock_now_ns() + PATIENCE_NS;

	struct error *error = tracee_wait(&run->tracee, &event.tid, &news);

	/* A thread that job control has stopped is let go as it is, and stays stopped. */
	if (!error && news.kind != NEWS_JOB_STOP) {
		run_renew_deadline(run);
		error = event_interpret(&run->tracee, news, &event);
	}
	if (event.kind == EVENT_EXITED || event.kind == EVENT_KILLED)
		run->end = event;
	if (!error || error->cause != CAUSE_TIMEOUT)
		return error;
	error_free(error);
	return NULL;
}

struct error *detach_run(struct run *run)
{
	struct tracee *tracee = &run->tracee;

	if (run->end.kind != EVENT_NONE)
		return NULL;
	/* A write fails only where the code has gone, or the process. */
	vec_each(breakpoint, &tracee->breakpoints)
		error_free(breakpoint_disarm(tracee, breakpoint->address));
	for (;;) {
		for (size_t i = tracee->tasks.count; i--;) {
			if (let_go(tracee, &tracee->tasks.at[i]))
				tracee_forget_task(tracee, tracee->tasks.at[i].tid);
		}
		if (!tracee->tasks.count)
			return NULL;
		TRY(take_news(run));
	}
}

void detach_end(struct run *run, int status)
{
	struct syscall call = { SYS_exit_group, .args = { status } };

	if (run->end.kind != EVENT_NONE || !run->tracee.scratch)
		return;
	error_free(remote_syscall(&run->tracee, run->tid ?: run->tracee.pid, &call,
				  "end the program"));
}
