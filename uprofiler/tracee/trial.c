#include "tracee/trial.h"

#include <sys/mman.h>

#include "tracee/batch.h"
#include "tracee/breakpoint.h"
#include "util/file.h"

void trial_deinit(struct trial *trial)
{
	run_deinit(&trial->run);
	free(trial->addresses);
	trial->addresses = NULL;
}

struct guard {
	const struct snapshot *snapshot;
	const struct run_observer *observer;
};

static struct error *guard_notice(void *context, const struct event *event,
				  const struct reach *reach)
{
	const struct guard *guard = context;

	if (guard->snapshot)
		TRY(snapshot_check(guard->snapshot, event, reach));
	return guard->observer ? guard->observer->notice(guard->observer->context, event, reach) :
				 NULL;
}

struct error *trial_call(struct trial *trial, const struct run_observer *observer)
{
	struct guard guard = { trial->snapshot, observer };

	return run_to_return(&trial->run, &(struct run_observer){ guard_notice, &guard });
}

static struct page_cursor pages_in(const struct trial *trial, struct range range)
{
	return footprint_cursor(trial->footprint, &trial->run.layout, range);
}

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

bool trial_relocate(struct trial *trial, const struct event *event, const struct reach *reach)
{
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(reach->ranges); i++) {
		for (struct page_cursor page = pages_in(trial, reach->ranges[i]);
		     page_cursor_next(&page);) {
			trial->addresses[page.index] =
				event->kind == EVENT_SYSCALL_EXIT ? page.address : 0;
			changed = true;
		}
	}
	return changed;
}

static struct error *prepare_pages(struct trial *trial)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	for (struct page_cursor page = pages_in(trial, EVERYWHERE); page_cursor_next(&page);)
		batch_add(&batch, page.address,
			  needs_own_frame(&page) ? PREPARE_WRITE : PREPARE_READ);
	return batch_run(&batch, &trial->run);
}

/* No payload can run in the middle of a system call, so the tracer causes the fault. */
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

/* Keeps the policy off memory that may go, and extends it to memory that has come. */
static struct error *follow_pages(void *context, const struct event *event,
				  const struct reach *reach)
{
	const struct follower *follower = context;
	const struct trial_policy *policy = follower->policy;
	struct trial *trial = follower->trial;

	if (event->kind == EVENT_SIGNAL && policy->fault)
		return policy->fault(policy->context, event);
	if (!trial_relocate(trial, event, reach))
		return NULL;
	if (policy->arrange)
		TRY(policy->arrange(policy->context, trial, false));
	for (size_t i = 0; i < ARRAY_SIZE(reach->ranges); i++) {
		for (struct page_cursor page = pages_in(trial, reach->ranges[i]);
		     page_cursor_next(&page);) {
			if (trial->addresses[page.index] && !fault_in(&trial->run.tracee, &page))
				trial->addresses[page.index] = 0;
		}
	}
	return policy->update ? policy->update(policy->context, trial) : NULL;
}

/* How long the thread has waited for its core, or 0 if the kernel does not say. */
static double run_delay_ns(pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/schedstat", tid);
	const char *second = text ? strchr(text, ' ') : NULL;

	return second ? strtod(second, NULL) : 0;
}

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
	struct run *run = &trial->run;

	if (policy->apply)
		TRY(policy->apply(policy->context, trial));

	double delay_ns = run_delay_ns(run->tid);

	TRY(trial_call(trial, &(struct run_observer){ follow_pages, &follower }));
	TRY(policy->check(policy->context, trial));
	delay_ns = run_delay_ns(run->tid) - delay_ns;

	timing->elapsed_ns = target_elapsed_ns(run->target, &run->tracee.stopwatch);
	timing->overhead_ns = target_overhead_ns(run->target, &run->tracee.stopwatch);
	/* Threads that share the core wait for each other in every trial. */
	timing->preempted = !run->tracee.threaded &&
			    delay_ns > 0.02 * timing->elapsed_ns + 2 * timing->overhead_ns;
	return measure_mapped(run, &timing->mapped_bytes);
}

struct error *trial_time(struct trial *trial, const struct trial_policy *policy,
			 struct timing *timing)
{
	trial_locate(trial);
	/* Writing it later could undo what the policy does to that page. */
	TRY(breakpoint_arm(&trial->run.tracee, trial->run.site.pc));
	if (policy->arrange)
		TRY(policy->arrange(policy->context, trial, true));
	TRY(prepare_pages(trial));

	struct error *error = time_under_policy(trial, policy, timing);

	if (policy->release)
		policy->release(policy->context);
	return error;
}
