#include "target/traced_run.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "memmap/loaded_objects.h"
#include "memmap/symbol_warnings.h"
#include "ptrace/breakpoint.h"
#include "ptrace/detach.h"
#include "target/nonlocal_exit.h"
#include "target/real_run.h"
#include "target/whole_run.h"
#include "util/clock.h"
#include "util/text.h"

/* Caps the stack size that the layout assumes, since RLIMIT_STACK may be unlimited. */
#define MAX_STACK_BYTES (4ULL << 30)
/* Threads count as idle when none has reported an event for this long. */
#define QUIET_NS (300 * NS_PER_US)
/* With fewer threads than this, their start-up is not waited for. */
#define MANY_THREADS 8
/* Limits that wait, since busy threads never become idle. */
#define MAX_EVENTS_PER_THREAD 16
#define SEE_OUTPUT "check that it works on its own; --show-output shows what it prints"

static const char *hint_for_end(const struct run *run)
{
	return run->target->spec.pid ? "see its own log, and attach again once it runs" :
				       SEE_OUTPUT;
}

void run_renew_deadline(struct run *run)
{
	run->tracee.deadline_ns = clock_now_ns() + run->target->spec.timeout_ns;
}

void run_extend_deadline(struct run *run, uint64_t grace_ns)
{
	run->grace_ns += grace_ns;
	run->tracee.deadline_ns += grace_ns;
}

uint64_t run_last_call(const struct run *run)
{
	return run->wanted_call + run->target->spec.more_calls;
}

/* Returns a phrase for the end of a message that says how far the run has got. */
static char *describe_position(const struct run *run)
{
	const char *function = run->target->spec.function;

	if (run->tracee.is_live)
		return xstrdup("while it was being measured");
	if (run->untraced)
		return xstrdup("in its real run, after the measurement");
	if (is_whole_run(function))
		return xstrdup(run->calls ? "while it was being measured" :
					    "before its entry point");
	if (run->in_call)
		return xasprintf("inside \"%s\"", function);
	if (!run->calls)
		return xasprintf("without calling \"%s\"", function);
	return xasprintf("after %s of \"%s\"", text_count(run->calls, "call").text, function);
}

static struct error *explain_exit(const struct run *run, const char *where)
{
	struct error *error =
		error_new(STATUS_FAILED, hint_for_end(run), "%s exited with status %d %s",
			  run->target->spec.program, run->end.value, where);

	if (is_whole_run(run->target->spec.function))
		return error;
	if (run->in_call && !run->end.value)
		return error_hint(error, "name a function that returns before the program ends");
	if (run->in_call)
		return error_hint(error, "name a function that returns, or %s", hint_for_end(run));
	if (run->calls && run->calls < run_last_call(run))
		return error_hint(error,
				  "there is no call %" PRIu64 "; give --call 1 to %" PRIu64 "%s",
				  run_last_call(run), run->calls,
				  run->tracee.threaded ? " (calls that overlap count as one)" : "");

	AUTO_FREE char *namesakes = symbol_warnings_namesakes(
		&run->target->mappings, run->target->location.mapping, run->target->spec.function);

	if (!run->end.value && namesakes)
		return error_hint(error, "several libraries export it; name one of %s", namesakes);
	if (!run->end.value)
		return error_hint(error,
				  "the function was never called: check the arguments after --, "
				  "and that it is not inlined%s",
				  run->tracee.has_forked ?
					  "; if a child process calls it, start the program "
					  "yourself and give -p with that child's id" :
					  "");
	return error;
}

struct error *run_explain_end(const struct run *run, const struct event *event)
{
	const char *program = run->target->spec.program;
	AUTO_FREE char *where = describe_position(run);

	if (event->kind == EVENT_EXITED)
		return error_because(CAUSE_EXITED, explain_exit(run, where));
	if (event->kind == EVENT_EXEC)
		return error_because(CAUSE_EXITED,
				     error_new(STATUS_FAILED, "profile the program that it starts",
					       "%s replaced itself with another program %s",
					       program, where));
	return error_because(CAUSE_CRASHED,
			     error_new(STATUS_FAILED, hint_for_end(run),
				       "%s was killed by signal %d (%s) %s", program, event->value,
				       strsignal(event->value), where));
}

struct error *run_explain_timeout(const struct run *run, struct error *error)
{
	const struct target_spec *spec = &run->target->spec;

	if (!error || error->cause != CAUSE_TIMEOUT)
		return error;

	AUTO_FREE char *where = describe_position(run);

	error = error_reword(error, "%s timed out: it ran for %s %s", spec->program,
			     text_duration((double)(spec->timeout_ns + run->grace_ns)).text, where);
	if (is_whole_run(spec->function))
		return error_hint(error, "raise --timeout if it is slow; if it never ends, name a "
					 "FUNCTION and give --then kill");
	if (run->untraced || (!run->in_call && run->calls >= MAX(run_last_call(run), 1U)))
		return error_hint(error, "use --then kill if it never ends, or raise --timeout");
	return error_hint(error, "raise --timeout if it is slow, and not hung");
}

bool run_is_calling_thread(const struct run *run, const struct event *event)
{
	return run->goroutine ? arch_goroutine(&event->regs) == run->goroutine :
				event->tid == run->tid;
}

/*
 * Returns the bounds of a goroutine's stack, which are the first member of Go's struct g. The range
 * is empty if they cannot be read.
 */
static struct range stack_of(const struct run *run, remote_addr goroutine)
{
	struct range stack = { 0 };

	error_free(tracee_read(&run->tracee, goroutine, &stack, sizeof(stack)));
	return stack;
}

int64_t run_relative_sp(const struct run *run, remote_addr sp)
{
	return (int64_t)(sp - (run->goroutine ? stack_of(run, run->goroutine).end : 0));
}

bool run_is_outside_call(const struct run *run, remote_addr sp)
{
	return run_relative_sp(run, sp) >= run->return_sp;
}

/* Returns the goroutine that runs the function, or 0. C and assembly in a Go program have none. */
static remote_addr find_goroutine(const struct run *run, const struct regs *regs)
{
	const struct target *target = run->target;

	if (!mapping_table_object(&target->mappings, target->location.known ?
							     target->location.mapping :
							     MAPPING_PROGRAM)
		     ->is_go)
		return 0;

	struct range stack = stack_of(run, arch_goroutine(regs));

	return stack.start <= arch_sp(regs) && arch_sp(regs) < stack.end ? arch_goroutine(regs) : 0;
}

struct error *run_find_caller(const struct run *run, const struct event *event,
			      struct return_site *site)
{
	uint64_t top_of_stack;

	TRY(tracee_read(&run->tracee, arch_sp(&event->regs), &top_of_stack, sizeof(top_of_stack)));
	*site = arch_return_site(event->tid, &event->regs, top_of_stack);
	return NULL;
}

struct error *run_step_past(struct run *run, const struct event *event)
{
	if (run->in_call)
		TRY(run->goroutine ? tracee_pause_all(&run->tracee) :
				     tracee_pause(&run->tracee, run->tid));
	return breakpoint_step_over(&run->tracee, event->tid, event->address);
}

bool run_is_entry(const struct run *run, remote_addr address)
{
	vec_each(entry, &run->entries) {
		if (*entry == address)
			return true;
	}
	return false;
}

bool run_has_trap(const struct run *run, remote_addr address)
{
	/* The entry point is passed only once. */
	if (run->in_call && is_whole_run(run->target->spec.function))
		return false;
	return run_is_entry(run, address) || nonlocal_exit_find(run, address) ||
	       address == (run->in_call ? run->site.pc : run->hook);
}

void run_check_cores(struct run *run)
{
	vec_each(task, &run->tracee.tasks)
		run->target->crowds_helper |=
			!task->child &&
			scheduling_may_share_helper_cpu(run->tracee.scheduling, task->tid);
}

/*
 * Fails with CAUSE_DETACH if the real run clones with CLONE_UNTRACED. Such a program is about to
 * trace itself, as LeakSanitizer does.
 */
static struct error *check_still_traced(struct run *run, const struct syscall *call)
{
	if (!run->tracee.is_real || call->number != SYS_clone || !(call->args[0] & CLONE_UNTRACED))
		return NULL;
	return error_because(CAUSE_DETACH,
			     error_new(STATUS_FAILED, "profile a build without LeakSanitizer",
				       "%s traces itself", run->target->spec.program));
}

/*
 * Returns whether a fork may yet take the run over. What the first process maps meanwhile need not
 * be in that fork, and would change the numbers of its mappings from run to run.
 */
static bool races_with_forks(const struct run *run)
{
	return run->tracee.follows_forks && run->tracee.has_forked && !run->calls;
}

struct error *run_to_breakpoint(struct run *run, const struct run_observer *observer,
				struct event *event)
{
	const struct run_observer *launch_observer = run->target->launch_observer;

	for (;;) {
		struct syscall_ranges affected = { 0 };
		bool ended = false;

		TRY(run_explain_timeout(run, event_next(&run->tracee, event)));
		TRY(sigtrap_follow(&run->sigtrap, &run->tracee, event));
		switch (event->kind) {
		case EVENT_BREAKPOINT:
			if (!run->client)
				return NULL;
			TRY(run_explain_timeout(run,
						run->client->on_trap(run->client->context, event)));
			if (run_has_trap(run, event->address))
				return NULL;
			continue;
		case EVENT_EXITED:
		case EVENT_KILLED:
			run->end = *event;
			return run_explain_end(run, event);
		case EVENT_EXEC:
			run->replaced = true;
			return run_explain_end(run, event);
		case EVENT_SYSCALL_ENTRY:
			TRY(check_still_traced(run, &event->syscall));
			if (run->in_call && is_whole_run(run->target->spec.function))
				TRY(whole_run_catch_exit(run, event, &ended));
			if (ended)
				return NULL;
			affected = layout_at_risk(&run->layout, &event->syscall);
			break;
		case EVENT_SYSCALL_EXIT:
			if (!races_with_forks(run))
				affected = layout_follow(&run->layout, event->tid, &event->syscall);
			run->uses_protection_keys |= event->syscall.number == SYS_pkey_mprotect;
			if (run->in_call && event->syscall.number == SYS_sched_setaffinity)
				run_check_cores(run);
			break;
		case EVENT_SIGNAL:
		case EVENT_NONE:
			break;
		}
		if (launch_observer)
			TRY(launch_observer->on_event(launch_observer->context, event, &affected));
		if (observer)
			TRY(observer->on_event(observer->context, event, &affected));
	}
}

struct error *run_fork(struct run *run, struct run *copy)
{
	*copy = *run;
	copy->tracee = (struct tracee){ 0 };
	copy->entries = (entry_list){ 0 };
	memset(&copy->nonlocal_exits, 0, sizeof(copy->nonlocal_exits));
	vec_each(entry, &run->entries)
		vec_push(&copy->entries, *entry);
	layout_copy(&copy->layout, &run->layout);
	run_renew_deadline(run);
	TRY(remote_clone(&run->tracee, run->tid, 0, &copy->tracee));
	copy->tid = copy->tracee.pid;
	copy->tracee.sandbox = sandbox_fork(run->tracee.sandbox);
	return NULL;
}

/* Counts down @events_left, and ends the wait with a timeout when it reaches 0. */
static struct error *count_event(void *events_left, UNUSED const struct event *event,
				 UNUSED const struct syscall_ranges *affected)
{
	return --*(size_t *)events_left ? NULL : tracee_timed_out();
}

struct error *run_await_idle_threads(struct run *run)
{
	struct tracee *tracee = &run->tracee;
	size_t threads = tracee_count_threads(tracee), left = MAX_EVENTS_PER_THREAD * threads,
	       before = 0;
	struct error *error = NULL;
	struct event event;

	if (threads < MANY_THREADS)
		return NULL;
	tracee_task(tracee, run->tid)->held = true;
	while (!error && left && left != before) {
		before = left;
		tracee->deadline_ns = clock_now_ns() + QUIET_NS;
		error = run_to_breakpoint(run, &(struct run_observer){ count_event, &left },
					  &event);
		if (error && error->cause == CAUSE_TIMEOUT) {
			error_free(error);
			error = NULL;
		}
	}
	tracee_release_held(tracee);
	run_renew_deadline(run);
	return error;
}

struct error *run_detach(struct run *run, uint64_t deadline_ns)
{
	if (run->end.kind != EVENT_NONE)
		return NULL;
	return run_explain_timeout(run, tracee_detach(&run->tracee, deadline_ns, &run->end));
}

void run_exit(struct run *run, int status)
{
	struct syscall call = { SYS_exit_group, .args = { status } };

	if (run->end.kind != EVENT_NONE || !run->tracee.scratch)
		return;
	error_free(remote_syscall(&run->tracee, run->tid ?: run->tracee.pid, &call,
				  "end the program"));
}

void run_deinit(struct run *run)
{
	/* Whatever has gone wrong, a real run that is killed could leave its work half done. */
	if (run->tracee.is_real && !run->tracee.is_ending && !run->target->spec.then_kill) {
		run_renew_deadline(run);
		error_free(finish_run(run));
	}
	tracee_deinit(&run->tracee);
	layout_deinit(&run->layout);
	vec_free(&run->entries);
	vec_free(&run->nonlocal_exits);
	*run = (struct run){ 0 };
}

static struct error *set_entry_traps(struct run *run, bool armed)
{
	vec_each(entry, &run->entries) {
		TRY((armed ? breakpoint_arm : breakpoint_disarm)(&run->tracee, *entry));
		/* Later calls count only in the process that has made the first. */
		if (armed)
			breakpoint_find(&run->tracee, *entry)->awaits_fork = !run->calls;
	}
	return NULL;
}

/*
 * Moves the entry breakpoints after the loader has changed its list. The function's library may
 * have been unloaded, or loaded again at another address.
 */
static struct error *follow_loader(struct run *run, const struct event *event)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };

	TRY(tracee_pause_all(&run->tracee));
	TRY(set_entry_traps(run, false));
	TRY(nonlocal_exit_forget(run));
	TRY(loader_list(&run->tracee, event->tid, &run->target->mappings, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++) {
		if (loaded.mappings.at[i] != run->target->location.mapping)
			continue;
		vec_each(entry, &run->entries)
			*entry += loaded.biases.at[i] - run->bias;
		run->bias = loaded.biases.at[i];
		TRY(set_entry_traps(run, true));
	}
	return breakpoint_step_over(&run->tracee, event->tid, run->hook);
}

struct error *run_begin_call(struct run *run, const struct event *event)
{
	bool has_caller = !is_whole_run(run->target->spec.function);

	if (has_caller)
		TRY(run_find_caller(run, event, &run->site));
	run->calls++;
	run->in_call = true;
	run->tid = event->tid;
	run->entry = event->regs;
	run->goroutine = has_caller ? find_goroutine(run, &event->regs) : 0;
	run->return_sp = has_caller ? run_relative_sp(run, run->site.sp) : INT64_MAX;
	return NULL;
}

struct error *run_to_entry(struct run *run, const struct run_observer *observer)
{
	struct event event;

	TRY(set_entry_traps(run, true));
	if (run->hook)
		TRY(breakpoint_arm(&run->tracee, run->hook));
	for (;;) {
		TRY(run_to_breakpoint(run, observer, &event));
		if (run_is_entry(run, event.address))
			break;
		TRY(event.address == run->hook ? follow_loader(run, &event) :
						 nonlocal_exit_forget(run));
	}
	TRY(set_entry_traps(run, false));
	TRY(breakpoint_disarm(&run->tracee, run->hook));
	return run_begin_call(run, &event);
}

struct error *run_settle_layout(struct run *run, struct maps *maps)
{
	struct rlimit stack = { MAX_STACK_BYTES, MAX_STACK_BYTES };

	TRY(maps_read(maps, run->tid, MAPS_DETAILS));
	prlimit(run->tid, RLIMIT_STACK, NULL, &stack);
	/* A goroutine's stack is a part of Go's heap. */
	layout_rebuild(&run->layout, maps, run->goroutine ? 0 : arch_sp(&run->entry),
		       MIN(stack.rlim_cur, MAX_STACK_BYTES));

	const struct vma *caller = maps_find(maps, run->site.pc);

	if (is_whole_run(run->target->spec.function) || (caller && (caller->prot & PROT_EXEC)))
		return NULL;
	return error_new(STATUS_FAILED, "name a function that is called, and returns",
			 "\"%s\" was entered without a return address", run->target->spec.function);
}

struct error *run_use_own_caller(struct run *run)
{
	unsigned char code[ARCH_CALLER_BYTES];
	struct regs regs = run->entry;
	struct payload caller;

	arch_make_caller(code, arch_pc(&run->entry));
	TRY(remote_load(&run->tracee, run->tid, (struct blob){ code, code + sizeof(code) }, 0,
			&caller));
	arch_enter_caller(&regs, caller.code);
	run->site.pc = caller.code + ARCH_CALLER_RETURN;
	return tracee_set_regs(run->tid, &regs);
}

/* Steps another call over the return breakpoint, or fails if steps_left is used up. */
static struct error *let_other_call_return(struct run *run, const struct event *event)
{
	if (!run->steps_left)
		return error_because(
			CAUSE_REENTERED,
			error_new(STATUS_FAILED, "name the function's caller",
				  "too many other calls return to the same address as \"%s\"",
				  run->target->spec.function));
	run->steps_left--;
	return run_step_past(run, event);
}

/* Runs a whole run's one call. Only a stop at every system call shows its exit in time. */
static struct error *run_to_exit(struct run *run, const struct run_observer *observer)
{
	struct event event;

	run->tracee.watch_syscalls = true;
	run->tracee.stopwatch = (struct stopwatch){ 0 };
	do {
		TRY(run_to_breakpoint(run, observer, &event));
	} while (event.kind != EVENT_SYSCALL_ENTRY);
	run->in_call = false;
	return NULL;
}

struct error *run_to_return(struct run *run, const struct run_observer *observer)
{
	struct event event;

	if (is_whole_run(run->target->spec.function))
		return run_to_exit(run, observer);
	TRY(breakpoint_arm(&run->tracee, run->site.pc));
	run->tracee.stopwatch = (struct stopwatch){ 0 };
	while (run->in_call) {
		TRY(run_to_breakpoint(run, observer, &event));
		if (run_is_calling_thread(run, &event))
			run->tid = event.tid;
		if (event.address != run->site.pc)
			TRY(run_explain_timeout(run, nonlocal_exit_follow(run, &event)));
		else if (run_is_calling_thread(run, &event) &&
			 run_is_outside_call(run, arch_sp(&event.regs)))
			run->in_call = false;
		else
			TRY(run_explain_timeout(run, let_other_call_return(run, &event)));
	}
	return run->keeps_return_breakpoint ? NULL : breakpoint_disarm(&run->tracee, run->site.pc);
}

void run_warn_of_status(const struct run *run, warning_list *warnings)
{
	if (run->end.kind == EVENT_EXITED && run->end.value)
		warning_add(
			warnings, "exit_status",
			"check that this is the run you meant; --show-output shows what it prints",
			"%s exited with status %d", run->target->spec.program, run->end.value);
}
