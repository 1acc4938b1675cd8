#include "live/live_call.h"

#include <sys/param.h>

#include "ptrace/breakpoint.h"
#include "util/proc.h"

/*
 * Other threads that come to the call's return address wait there this long. If the call goes on,
 * they are stepped over a breakpoint instead, at most this often.
 */
#define MAX_HOLD_NS (500 * NS_PER_US)
#define MAX_STEPS 200
/* What waking the tracer typically adds to a call that has no clock stub. */
#define TRACER_CLOCK_OVERHEAD_NS 10e3

struct call {
	struct live *live;
	const struct call_observer *observer; /* or NULL */
	uint64_t deadline_ns;
	uint64_t hold_end_ns; /* when the threads that are held must go on, or 0 */
	uint64_t hold_start_ticks;
	bool steps_others;
	unsigned int steps;
	uint64_t stopped_ticks; /* how long the calling thread was stopped within the call */
};

static struct error *unusable(const char *reason)
{
	return error_because(CAUSE_AGAIN, error_new(STATUS_FAILED,
						    "name its caller, or a function that it calls",
						    "%s", reason));
}

/*
 * Arms a function's entry, but fails if its code has changed, as when its library was unloaded.
 * After an exit or an exec the memory reads as empty, and the next wait reports why.
 */
static struct error *arm_entry(struct live *live, remote_addr address)
{
	struct tracee *tracee = &live->run->tracee;
	struct known_entry now = { .address = address }, *first = NULL;
	ssize_t bytes = pread(tracee->memory, now.code, sizeof(now.code), (off_t)address);

	if (!bytes)
		return NULL;
	vec_each(known, &live->known_entries)
		first = known->address == address ? known : first;
	if (!first)
		vec_append(&live->known_entries, now);
	if (bytes > 0 && (!first || memcmp(first->code, now.code, sizeof(now.code)) == 0))
		return breakpoint_arm(tracee, address);
	return error_because(CAUSE_EXITED,
			     error_new(STATUS_FAILED, "measure it again",
				       "the function's code was unloaded or changed"));
}

static int by_address(const void *a, const void *b)
{
	return ORDER(*(const remote_addr *)a, *(const remote_addr *)b);
}

/* Runs until a thread is at an entry, and makes that the current call. */
static struct error *await_entry(struct live *live, uint64_t deadline_ns)
{
	struct run *run = live->run;
	struct event event;

	/* From the lowest address up, no trap is among the bytes that the next one compares. */
	vec_sort(&run->entries, by_address);
	vec_each(entry, &run->entries)
		TRY(arm_entry(live, *entry));
	do {
		TRY(live_next_event(live, deadline_ns, &event));
	} while (event.kind != EVENT_BREAKPOINT || !run_is_entry(run, event.address));
	vec_each(entry, &run->entries)
		TRY(breakpoint_disarm(&run->tracee, *entry));
	TRY(fault_signals_save_handlers(live, event.tid));
	TRY(run_begin_call(run, &event));

	/* A runtime may move or copy the code that it has generated, and a breakpoint with it. */
	struct range site = { run->site.pc, run->site.pc + ARCH_JUMP_BYTES };
	const struct area *area = layout_first(&run->layout, site.start);

	if (layout_within(&run->layout, area, site) && area->range.end >= site.end &&
	    (area->prot & PROT_EXEC) && !area->shared &&
	    (area->region == REGION_TEXT || area->region == REGION_LIBS))
		return NULL;
	return unusable("the function is called from code that is in no program or library");
}

/* Lets the threads that are held go on, and from now on steps others over a plain breakpoint. */
static struct error *stop_holding(struct call *call)
{
	struct tracee *tracee = &call->live->run->tracee;

	if (call->hold_end_ns)
		live_note_pause(call->live, insn_counter() - call->hold_start_ticks);
	call->steps_others = true;
	call->hold_end_ns = 0;
	tracee_release_held(tracee);
	return injected_code_unlink(&call->live->code, tracee);
}

/* Handles a breakpoint at or near the return address that is not the call's own return. */
static struct error *let_other_pass(struct call *call, const struct event *event)
{
	struct live *live = call->live;
	struct run *run = live->run;

	if (!call->steps_others && !run_is_calling_thread(run, event)) {
		tracee_task(&run->tracee, event->tid)->held = true;
		if (!call->hold_end_ns) {
			call->hold_end_ns = clock_now_ns() + MAX_HOLD_NS;
			call->hold_start_ticks = live->stop_ticks;
		}
		return NULL;
	}
	TRY(stop_holding(call));
	if (event->address != run->site.pc)
		return NULL;
	if (call->steps++ == MAX_STEPS)
		return unusable("too many other calls return to the same address");
	return breakpoint_step_over(&run->tracee, event->tid, event->address);
}

static bool is_return(const struct run *run, const struct event *event)
{
	return event->kind == EVENT_BREAKPOINT && event->address == run->site.pc &&
	       run_is_calling_thread(run, event) && run_is_outside_call(run, arch_sp(&event->regs));
}

static struct error *handle_event(struct call *call, const struct event *event)
{
	struct live *live = call->live;
	struct run *run = live->run;

	if (live->code.was_turned_back)
		return unusable(live->code.fault_address ? "a page has been unmapped" :
							   "a signal came before the call began");
	if (!tracee_task(&run->tracee, run->tid) && !run->goroutine)
		return unusable("its thread ends within the call");
	if (event->kind == EVENT_BREAKPOINT)
		TRY(let_other_pass(call, event));
	if (event->tid != run->tid)
		return NULL;
	if (event->kind == EVENT_SYSCALL_EXIT && call->observer && run->tracee.watch_syscalls)
		run->tracee.watch_syscalls =
			call->observer->on_stop(call->observer->context, run->tid);
	call->stopped_ticks += insn_counter() - live->stop_ticks;
	live_note_pause(live, insn_counter() - live->stop_ticks);
	return NULL;
}

static struct error *await_return(struct call *call)
{
	struct live *live = call->live;
	struct event event;

	for (;;) {
		struct error *error =
			live_next_event(live, call->hold_end_ns ?: call->deadline_ns, &event);

		if (!error && is_return(live->run, &event))
			break;
		if (!error) {
			TRY(handle_event(call, &event));
			continue;
		}
		if (error->cause != CAUSE_TIMEOUT)
			return error;
		error_free(error);
		if (!call->hold_end_ns)
			return unusable("its calls take too long, or do not return");
		TRY(stop_holding(call));
	}
	if (call->hold_end_ns)
		live_note_pause(live, insn_counter() - call->hold_start_ticks);
	live->run->in_call = false;
	return NULL;
}

static struct error *load_payload(void *context, pid_t tid)
{
	struct live *live = context;

	return injected_code_load(&live->code, &live->run->tracee, tid, live->code.job_capacity);
}

static struct error *add_stub(void *context, pid_t tid)
{
	struct live *live = context;

	return injected_code_add_stub(&live->code, &live->run->tracee, tid, live->run->site.pc);
}

/* Maps one piece of code that the call needs, if any is missing. One at a time keeps a pause short.
 */
static struct error *prepare_code(struct live *live, size_t max_pages)
{
	struct run *run = live->run;

	if (live->code.payload.bytes && !injected_code_lacks_stub(&live->code, run->site.pc))
		return NULL;
	live->code.job_capacity = max_pages;
	TRY(live_inject(live, run->tid, live->code.payload.bytes ? add_stub : load_payload, live));
	return unusable("its calls return to ever new places");
}

/*
 * Makes sure that the calling thread has left the payload after the call was given up. It would
 * otherwise go on with the registers of the next job.
 */
static void leave_payload(struct live *live)
{
	struct run *run = live->run;
	bool was_ending = run->tracee.is_ending;

	if (run->end.kind || run->replaced || live->code.was_turned_back ||
	    (injected_code_start_ticks(&live->code, &run->tracee) &&
	     proc_stat(run->tid).state == 'S'))
		return;
	live_release(live);
	run->tracee.is_ending = true;
	error_free(live_hold_thread(live, run->tid, &(bool){ false }));
	run->tracee.is_ending = was_ending;
}

static struct error *time_from_entry(struct live *live, uint64_t limit_ns,
				     struct live_timing *timing)
{
	struct run *run = live->run;
	struct tracee *tracee = &run->tracee;
	struct call call = { live, .deadline_ns = clock_now_ns() + limit_ns };
	uint64_t entry_ticks = live->stop_ticks;

	if (live->sampler)
		live->sampler->on_entry(live->sampler->context, run->tid);
	TRY(injected_code_link(&live->code, tracee, run->site.pc));
	TRY(injected_code_enter(&live->code, tracee, run->tid, &run->entry));

	struct error *error = await_return(&call);

	if (error) {
		leave_payload(live);
		return error;
	}

	uint64_t end_ticks = live->return_ticks ?: live->stop_ticks;

	/* The tracer has taken about as long to wake for the entry as for the return. */
	if (live->return_ticks)
		live->wake_ticks = live->stop_ticks - end_ticks;
	live_release(live);

	uint64_t after_ticks = insn_counter() - end_ticks;
	uint64_t start_ticks = injected_code_start_ticks(&live->code, tracee);

	if (start_ticks < entry_ticks || start_ticks + call.stopped_ticks > end_ticks)
		return unusable("the time counters of the cores differ");
	/* The two stops count as one pause, since they delay the same call. */
	live_note_pause(live, start_ticks - entry_ticks + after_ticks);
	*timing = (struct live_timing){ run->target->counter.ns_per_tick *
						(double)(end_ticks - start_ticks -
							 call.stopped_ticks),
					live->return_ticks ? 0 : TRACER_CLOCK_OVERHEAD_NS };
	return NULL;
}

struct error *live_time_call(struct live *live, const struct cold_job *job, size_t max_pages,
			     struct call_limits limits, struct live_timing *timing)
{
	live->code.was_turned_back = false;
	live->code.fault_address = 0;
	if (live->code.payload.bytes)
		TRY(injected_code_write_job(&live->code, &live->run->tracee, job));
	TRY(await_entry(live, limits.entry_deadline_ns));

	struct error *error = prepare_code(live, max_pages);

	if (!error)
		return time_from_entry(live, limits.call_ns, timing);
	live_note_pause(live, insn_counter() - live->stop_ticks);
	return error;
}

struct error *live_follow_call(struct live *live, const struct call_observer *observer,
			       struct call_limits limits, double *elapsed_ns)
{
	struct run *run = live->run;
	struct call call = { .live = live, .observer = observer };

	live->code.was_turned_back = false;
	TRY(await_entry(live, limits.entry_deadline_ns));
	run->tracee.watch_syscalls = observer->on_stop(observer->context, run->tid);
	TRY(breakpoint_arm(&run->tracee, run->site.pc));

	uint64_t start_ticks = insn_counter();

	live_note_pause(live, start_ticks - live->stop_ticks);
	call.deadline_ns = clock_now_ns() + limits.call_ns;
	TRY(await_return(&call));
	*elapsed_ns = run->target->counter.ns_per_tick *
		      (double)(live->stop_ticks - start_ticks - call.stopped_ticks);
	return NULL;
}
