/* Handles the stops of a live process. live.h declares these functions. */
#include <math.h>
#include <sys/param.h>

#include "live/live.h"
#include "ptrace/breakpoint.h"

/* How often to check whether a thread that does not stop is a main thread that has exited. */
#define LEADER_POLL_NS (100 * NS_PER_MS)

static struct error *wait_and_sample(struct live *live, uint64_t deadline_ns, pid_t *tid,
				     struct wait_status *status)
{
	struct tracee *tracee = &live->run->tracee;
	struct live_sampler *sampler = live->sampler;

	for (;;) {
		if (sampler && clock_now_ns() >= sampler->due_ns)
			sampler->on_due(sampler->context);
		tracee->deadline_ns = sampler ? MIN(deadline_ns, sampler->due_ns) : deadline_ns;

		struct error *error = tracee_wait(tracee, tid, status);

		if (!error || error->cause != CAUSE_TIMEOUT || clock_now_ns() >= deadline_ns)
			return error;
		error_free(error);
	}
}

/* Returns whether the thread has stopped for a signal that its own instruction has raised. */
static bool has_faulted(pid_t tid, struct wait_status status, siginfo_t *info)
{
	return status.kind == WAIT_STATUS_SIGNAL && (SIGNAL_BIT(status.value) & FAULT_SIGNALS) &&
	       !ptrace(PTRACE_GETSIGINFO, tid, NULL, info) && info->si_code > 0;
}

/*
 * Takes a thread out of injected code, since a signal handler could return there after it has been
 * unmapped. Sets *@is_ours if that code has itself caused the stop.
 */
static struct error *leave_injected_code(struct live *live, struct wait_status status,
					 struct event *event, bool *is_ours)
{
	bool is_signal = status.kind == WAIT_STATUS_SIGNAL;
	siginfo_t info;

	if ((!is_signal && status.kind != WAIT_STATUS_PAUSED &&
	     status.kind != WAIT_STATUS_JOB_STOP) ||
	    !arch_get_regs(event->tid, &event->regs) ||
	    !injected_code_contains(&live->code, arch_pc(&event->regs)) ||
	    (!is_signal && tracee_has_fault_queued(event->tid)))
		return NULL;
	*is_ours = has_faulted(event->tid, status, &info);

	uint64_t ticks = injected_code_leave(&live->code, &live->run->tracee, &event->regs,
					     *is_ours ? &info : NULL);

	if (*is_ours && status.value == SIGTRAP) {
		live->return_ticks = ticks;
		event->kind = EVENT_BREAKPOINT;
		event->address = arch_pc(&event->regs);
	}
	return tracee_set_regs(event->tid, &event->regs);
}

static struct error *handle_stop(struct live *live, struct wait_status status, struct event *event)
{
	struct tracee *tracee = &live->run->tracee;
	bool is_ours = false;

	TRY(leave_injected_code(live, status, event, &is_ours));
	if (status.kind == WAIT_STATUS_PAUSED && live->sampler)
		live->sampler->on_pause(live->sampler->context, event->tid);
	/* It stays in this stop until the next tracee_resume(), since it may be held there. */
	if (status.kind == WAIT_STATUS_JOB_STOP && status.value != SIGTTIN &&
	    status.value != SIGTTOU)
		return NULL;
	if (!is_ours)
		TRY(event_interpret(tracee, status, event));
	if (status.kind != WAIT_STATUS_SIGNAL || tracee_task(tracee, event->tid)->signal)
		return NULL;
	return fault_signals_restore(live, event->tid, status.value);
}

struct error *live_next_event(struct live *live, uint64_t deadline_ns, struct event *event)
{
	struct run *run = live->run;
	struct wait_status status;

	*event = (struct event){ .kind = EVENT_NONE };
	tracee_resume(&run->tracee);
	TRY(wait_and_sample(live, deadline_ns, &event->tid, &status));
	live->stop_kind = status.kind;
	live->stop_ticks = run->tracee.stopwatch.mark;
	live->return_ticks = 0;

	struct error *error = handle_stop(live, status, event);

	/* A request fails if the thread has just been killed, which the next wait reports. */
	if (error && error->cause == CAUSE_OTHER && !arch_get_regs(event->tid, &event->regs)) {
		error_free(error);
		event->kind = EVENT_NONE;
		return NULL;
	}
	TRY(error);
	if (event->kind != EVENT_EXITED && event->kind != EVENT_KILLED && event->kind != EVENT_EXEC)
		return NULL;
	if (event->kind == EVENT_EXEC)
		run->replaced = true;
	else
		run->end = *event;
	injected_code_forget(&live->code);
	run->in_call = false;
	return run_explain_end(run, event);
}

/*
 * Sends a thread that was stopped inside a restartable sequence to the sequence's abort handler.
 * The kernel would do that, but not if the thread runs injected code first.
 */
static struct error *abort_restartable_sequence(const struct tracee *tracee, pid_t tid)
{
	/* The offset of rseq_cs in struct rseq, and struct rseq_cs, of linux/rseq.h. */
	const uint64_t pointer_offset = 8;
	struct {
		uint64_t version_and_flags, start, bytes, abort;
	} sequence;
	remote_addr area = tracee_rseq_area(tid).start, pointer = 0;
	struct regs regs;

	if (area)
		TRY(tracee_read(tracee, area + pointer_offset, &pointer, sizeof(pointer)));
	if (!pointer)
		return NULL;
	TRY(tracee_read(tracee, pointer, &sequence, sizeof(sequence)));
	TRY(tracee_get_regs(tid, &regs));
	if (arch_pc(&regs) - sequence.start >= sequence.bytes)
		return NULL;
	arch_set_pc(&regs, sequence.abort);
	return tracee_set_regs(tid, &regs);
}

struct error *live_hold_thread(struct live *live, pid_t tid, bool *held)
{
	struct tracee *tracee = &live->run->tracee;
	struct event event;

	*held = false;
	for (struct task *task; (task = tracee_task(tracee, tid)) && !task->in_vfork;) {
		/* Any other stop uses the request up, and a queued fault must be reported first. */
		if (task->stopped ? !tracee_has_fault_queued(tid) : !task->interrupted)
			tracee_interrupt(task);
		task->held = false;

		struct error *error =
			live_next_event(live, clock_now_ns() + LEADER_POLL_NS, &event);

		if (error && error->cause != CAUSE_TIMEOUT)
			return error;
		if (error && tid == tracee->pid && tracee_leader_is_dead(tracee)) {
			error_free(error);
			break;
		}
		*held = !error && event.tid == tid && !tracee_has_fault_queued(tid) &&
			(live->stop_kind == WAIT_STATUS_PAUSED ||
			 live->stop_kind == WAIT_STATUS_JOB_STOP);
		error_free(error);
		if (*held) {
			tracee_task(tracee, tid)->held = true;
			return abort_restartable_sequence(tracee, tid);
		}
	}
	return NULL;
}

void live_release(struct live *live)
{
	struct tracee *tracee = &live->run->tracee;

	/* These fail only if the code has been unmapped or the process has died. */
	error_free(injected_code_unlink(&live->code, tracee));
	vec_each(breakpoint, &tracee->breakpoints)
		error_free(breakpoint_disarm(tracee, breakpoint->address));
	tracee->watch_syscalls = false;
	tracee_release_held(tracee);
	if (live->thread.is_started)
		tracee_resume(tracee);
}

void live_note_pause(struct live *live, uint64_t ticks)
{
	double ns = (double)(live->wake_ticks + ticks) * live->run->target->counter.ns_per_tick;

	live->longest_pause_ns = fmax(live->longest_pause_ns, ns);
	live->call_pauses_ns += ns;
}
