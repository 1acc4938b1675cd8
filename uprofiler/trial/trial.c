#include "trial/trial.h"

#include <sys/mman.h>

#include "platform/memory.h"
#include "ptrace/breakpoint.h"
#include "target/nonlocal_exit.h"
#include "util/file.h"

/* Limits the written pages of a process that is rewound, since it keeps a copy of each. */
#define MAX_SAVED_BYTES (256 << 20)
/* A copy of this size is made without a look at the available memory. */
#define ALWAYS_SAVED_BYTES (4 << 20)

void trial_deinit(struct trial *trial)
{
	if (trial->release)
		trial->release(trial->release_context);
	run_deinit(&trial->run);
	prefault_deinit(&trial->prefault);
	rewind_deinit(&trial->mark);
	free(trial->addresses);
	*trial = (struct trial){ 0 };
}

struct snapshot_guard {
	const struct trial *trial;
	const struct run_observer *observer;
};

static struct error *guard_snapshot(void *context, const struct event *event,
				    const struct syscall_ranges *affected)
{
	const struct snapshot_guard *guard = context;
	const struct trial *trial = guard->trial;

	if (trial->snapshot)
		TRY(snapshot_check(trial->snapshot, trial->run.in_call, event, affected));
	return guard->observer ?
		       guard->observer->on_event(guard->observer->context, event, affected) :
		       NULL;
}

static struct error *make_call(struct trial *trial, const struct run_observer *observer)
{
	struct meters *meters = trial->meters;

	TRY(nonlocal_exit_watch(&trial->run));
	if (!meters)
		return run_to_return(&trial->run, observer);
	TRY(phases_begin(&meters->phases, &trial->run,
			 meters->readings.at + meters->events.list.count));
	perf_counters_enable(&meters->events, true);
	TRY(run_to_return(&trial->run, observer));
	perf_counters_enable(&meters->events, false);
	return phases_end(&meters->phases);
}

struct error *trial_call(struct trial *trial, const struct run_observer *observer)
{
	const struct run_observer guarded = { guard_snapshot,
					      &(struct snapshot_guard){ trial, observer } };
	struct run *run = &trial->run;
	struct stopwatch *last = &run->tracee.stopwatch, all = { 0 };

	for (;;) {
		TRY(make_call(trial, &guarded));
		all.ticks += last->ticks;
		all.trap_stops += last->trap_stops;
		all.syscall_stops += last->syscall_stops;
		if (run->calls >= run_last_call(run))
			break;
		TRY(run_to_entry(run, &guarded));
		if (trial->policy && trial->policy->next_call)
			TRY(trial->policy->next_call(trial->policy->context, trial));
	}
	*last = all;
	return NULL;
}

static struct page_cursor pages_in(const struct trial *trial, struct range range)
{
	return footprint_cursor(trial->footprint, &trial->run.layout, range);
}

/* Returns whether the call would take a copy-on-write fault on this page. */
static bool needs_own_frame(const struct page_cursor *page)
{
	return page->footprint->pages.at[page->index].written && (page->area->prot & PROT_WRITE) &&
	       !page->area->shared;
}

void trial_locate(struct trial *trial)
{
	trial->addresses = xcalloc(trial->footprint->pages.count, sizeof(*trial->addresses));
	for (struct page_cursor page = pages_in(trial, EVERYWHERE); page_cursor_next(&page);)
		trial->addresses[page.index] = page.address;
}

bool trial_relocate(struct trial *trial, const struct event *event,
		    const struct syscall_ranges *affected)
{
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(affected->ranges); i++) {
		for (struct page_cursor page = pages_in(trial, affected->ranges[i]);
		     page_cursor_next(&page);) {
			trial->addresses[page.index] =
				event->kind == EVENT_SYSCALL_EXIT ? page.address : 0;
			changed = true;
		}
	}
	return changed;
}

/* Whether there is memory for the trial's own @bytes of written pages, and for a copy of them. */
static bool may_save(uint64_t bytes)
{
	return bytes <= ALWAYS_SAVED_BYTES ||
	       (bytes <= MAX_SAVED_BYTES &&
		2 * bytes <= memory_amount(MEMORY_ALL_NODES).available_bytes);
}

struct error *trial_prepare(struct trial *trial)
{
	struct prefault_list *prefault = &trial->prefault;

	for (struct page_cursor page = pages_in(trial, EVERYWHERE); page_cursor_next(&page);)
		prefault_add(prefault, page.address,
			     needs_own_frame(&page) ? PREFAULT_WRITE : PREFAULT_READ);
	trial->repeatable = trial->repeatable && may_save(prefault->written_pages * page_bytes());
	prefault->saves = trial->repeatable;
	return prefault_run(prefault, &trial->run);
}

/*
 * Faults a page in through /proc/PID/mem, and returns whether that worked. A payload cannot do it,
 * since none can run in the middle of a system call.
 */
static bool fault_in(const struct tracee *tracee, const struct page_cursor *page)
{
	char byte;
	struct error *error = tracee_read(tracee, page->address, &byte, 1);

	if (!error && needs_own_frame(page))
		error = tracee_write(tracee, page->address, &byte, 1);

	bool present = !error;

	error_free(error);
	return present;
}

struct follower {
	struct trial *trial;
	const struct trial_policy *policy;
};

/* Withdraws the policy from pages that may be unmapped, and extends it to newly mapped ones. */
static struct error *follow_pages(void *context, const struct event *event,
				  const struct syscall_ranges *affected)
{
	const struct follower *follower = context;
	const struct trial_policy *policy = follower->policy;
	struct trial *trial = follower->trial;

	trial->repeatable &= rewind_can_undo(&trial->mark, event);
	if (event->kind == EVENT_SIGNAL && policy->fault)
		return policy->fault(policy->context, event);
	if (!trial_relocate(trial, event, affected))
		return NULL;
	if (policy->arrange)
		TRY(policy->arrange(policy->context, trial, false));
	for (size_t i = 0; i < ARRAY_SIZE(affected->ranges); i++) {
		for (struct page_cursor page = pages_in(trial, affected->ranges[i]);
		     page_cursor_next(&page);) {
			if (trial->addresses[page.index] && !fault_in(&trial->run.tracee, &page))
				trial->addresses[page.index] = 0;
		}
	}
	return policy->update ? policy->update(policy->context, trial) : NULL;
}

/* Returns how long the thread has waited on a run queue, or 0 if the kernel does not say. */
static double run_delay_ns(pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/schedstat", tid);
	const char *second = text ? strchr(text, ' ') : NULL;

	return second ? strtod(second, NULL) : 0;
}

/* Adds up the sizes of the mappings, without the stack and bbprof's payloads. */
static struct error *measure_mapped(const struct run *run, uint64_t *bytes)
{
	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, run->tid, MAPS_BRIEF));
	*bytes = -run->tracee.injected_bytes;
	vec_each(vma, &maps.vmas) {
		if (strcmp(vma->path, "[stack]") != 0)
			*bytes += vma->range.end - vma->range.start;
	}
	return NULL;
}

static struct error *time_under_policy(struct trial *trial, const struct trial_policy *policy,
				       struct timing *timing)
{
	struct follower follower = { trial, policy };
	struct meters *meters = trial->meters;
	struct run *run = &trial->run;
	double calls = (double)(1 + run->target->spec.more_calls);

	if (policy->apply)
		TRY(policy->apply(policy->context, trial));
	/* Open the counters after apply(), so that no helper that it starts inherits them. */
	TRY(perf_counters_open(&meters->events, &run->tracee));
	vec_each(reading, &meters->readings)
		*reading = 0;

	trial->repeatable = trial->repeatable && rewind_set_mark(&trial->mark, run);

	double delay_ns = run_delay_ns(run->tid);

	/* Before Linux 5.19, removing the breakpoint copies its page, which the check would see. */
	run->keeps_return_breakpoint = policy->check && !run->target->spec.more_calls;

	struct error *error = trial_call(trial, &(struct run_observer){ follow_pages, &follower });
	bool is_kept = run->keeps_return_breakpoint;

	run->keeps_return_breakpoint = false;
	TRY(error);
	if (policy->check)
		TRY(policy->check(policy->context, trial));
	if (is_kept)
		TRY(breakpoint_disarm(&run->tracee, run->site.pc));
	delay_ns = run_delay_ns(run->tid) - delay_ns;

	timing->elapsed_ns = target_elapsed_ns(run->target, &run->tracee.stopwatch);
	timing->overhead_ns = target_overhead_ns(run->target, &run->tracee.stopwatch);
	/* Threads that share the core wait for each other in every trial. */
	timing->preempted = !run->tracee.threaded &&
			    delay_ns > 0.02 * timing->elapsed_ns + 2 * timing->overhead_ns;
	timing->elapsed_ns /= calls;
	timing->overhead_ns /= calls;
	TRY(perf_counters_read(&meters->events, meters->readings.at));
	vec_each(reading, &meters->readings)
		*reading /= calls;
	run_check_cores(run);
	trial->repeatable = trial->repeatable && rewind_is_exact(&trial->mark, run);
	if (!trial->repeated || !trial->repeatable || trial->mark.layout_changed)
		TRY(measure_mapped(run, &trial->mapped_bytes));
	timing->mapped_bytes = trial->mapped_bytes;
	return trial->repeatable && policy->suspend ? policy->suspend(policy->context) : NULL;
}

static struct error *set_up(struct trial *trial, const struct trial_policy *policy)
{
	trial_locate(trial);
	/*
	 * Write the breakpoints first. A later write could undo what the policy does to their page.
	 */
	if (trial->run.site.pc)
		TRY(breakpoint_arm(&trial->run.tracee, trial->run.site.pc));
	for (size_t i = 0; trial->run.target->spec.more_calls && i < trial->run.entries.count;
	     i++) {
		TRY(breakpoint_arm(&trial->run.tracee, trial->run.entries.at[i]));
		TRY(breakpoint_disarm(&trial->run.tracee, trial->run.entries.at[i]));
	}
	TRY(phases_locate(&trial->meters->phases, &trial->run));
	if (policy->arrange)
		TRY(policy->arrange(policy->context, trial, true));
	return trial_prepare(trial);
}

struct error *trial_rewind(struct trial *trial)
{
	trial->repeated = true;
	TRY(rewind_to_mark(&trial->mark, &trial->run, &trial->snapshot->run.layout));
	if (trial->mark.layout_changed) {
		free(trial->addresses);
		trial_locate(trial);
	}
	return prefault_repeat(&trial->prefault, &trial->run);
}

struct error *trial_time(struct trial *trial, const struct trial_policy *policy,
			 struct timing *timing)
{
	trial->repeatable &= policy->allows_rewinding;
	if (!trial->repeated)
		TRY(set_up(trial, policy));
	trial->release = policy->release;
	trial->release_context = policy->context;
	trial->policy = policy;

	struct error *error = time_under_policy(trial, policy, timing);

	trial->policy = NULL;
	perf_counters_close(&trial->meters->events);
	return error;
}
