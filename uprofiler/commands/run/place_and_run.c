#include "commands/run/place_and_run.h"

#include <sys/personality.h>

#include "cli/console.h"
#include "experiment/profile_match.h"
#include "ptrace/breakpoint.h"
#include "target/call_timing.h"
#include "target/nonlocal_exit.h"
#include "target/start_run.h"
#include "util/clock.h"

static void close_pools(struct placed_run *placed_run)
{
	pool_close(&placed_run->pool);
	pool_close(&placed_run->rest);
}

static struct error *open_pools(struct placed_run *placed_run)
{
	close_pools(placed_run);
	TRY(pool_open(placed_run->spec->pool, &placed_run->pool));
	TRY(placed_run->pool->ops->reserve(placed_run->pool, placed_run->top_pages.pages.count));
	if (!placed_run->spec->rest)
		return NULL;
	TRY(pool_open(placed_run->spec->rest, &placed_run->rest));
	return placed_run->rest->ops->reserve(placed_run->rest, 1);
}

void placed_run_complete_spec(struct target_spec *spec, const struct method *method,
			      enum launch_layout layout)
{
	if (!spec->call_given || spec->call == CALL_LONGEST)
		spec->call = method->call_first ?: 1;
	spec->more_calls = 0;
	spec->passthrough = true;
	spec->layout = layout;
	spec->timeout_ns = NO_TIMEOUT_NS;
}

struct error *placed_run_init(struct placed_run *placed_run, const struct experiment_spec *spec,
			      const struct profile *profile, const char *name, size_t top)
{
	struct target_spec target = spec->target;

	placed_run_complete_spec(&target, &profile->method, LAYOUT_FIXED);
	placed_run->name = name;
	TRY(target_init(&placed_run->target, &target));
	TRY(match_build(&placed_run->target, profile, name));
	TRY(top_pages_init(&placed_run->top_pages, profile, name, spec->regions, top));
	placed_run->spec = spec;
	return open_pools(placed_run);
}

void placed_run_deinit(struct placed_run *placed_run)
{
	trial_deinit(&placed_run->trial);
	placer_deinit(&placed_run->placer);
	close_pools(placed_run);
	vec_free(&placed_run->footprint.pages);
	top_pages_deinit(&placed_run->top_pages);
	target_deinit(&placed_run->target);
}

/*
 * Makes the program run @call, to undo a setting that bbprof changed. Does nothing if the program
 * has a seccomp filter, which might punish the call.
 */
static void restore_setting(struct tracee *tracee, pid_t tid, struct syscall call)
{
	struct error *error = remote_check_allowed(tracee, tid);

	error_free(error ?: remote_syscall(tracee, tid, &call, "restore"));
}

struct error *placed_run_start(struct placed_run *placed_run)
{
	struct target *target = &placed_run->target;
	struct tracee *tracee = &placed_run->trial.run.tracee;
	const struct profile *profile = placed_run->top_pages.profile;

	/* A pool of colors belongs to the process that opened it, which is about to become the
	 * program. */
	close_pools(placed_run);
	TRY(start_run(&placed_run->trial.run, target, RUN_PLAIN, OUTPUT_SHOW, target->spec.call));
	TRY(match_libraries(&placed_run->trial.run, &profile->head, &profile->method,
			    placed_run->name));
	/* Restore ASLR for the programs that it starts. Its own addresses are already fixed. */
	restore_setting(tracee, placed_run->trial.run.tid,
			(struct syscall){ SYS_personality, .args = { personality(0xffffffff) } });
	cpus_pin(0, sched_getcpu());
	return open_pools(placed_run);
}

/*
 * Builds the footprint from the profile's pages. With --rest, also adds every other private page of
 * the process.
 */
static struct error *list_pages(struct placed_run *placed_run)
{
	const struct profile *profile = placed_run->top_pages.profile;
	const struct run *run = &placed_run->trial.run;
	struct footprint *footprint = &placed_run->footprint;

	vec_each(record, &profile->pages) {
		struct page page;

		if (match_key(&placed_run->target.mappings, &profile->method, record, &page))
			vec_append(&footprint->pages, page);
	}
	if (placed_run->rest)
		TRY(footprint_add_private(footprint, &run->layout, run->tid));
	footprint_sort(footprint);
	top_pages_match(&placed_run->top_pages, &placed_run->target.mappings, footprint);
	return placed_run->rest ? pool_reserve_up_to(placed_run->rest, footprint->pages.count) :
				  NULL;
}

/*
 * Moves the pages that a system call has mapped. Once no page is missing, returns a CAUSE_TIMEOUT
 * error to end follow_call() early.
 */
static struct error *place_new_pages(void *context, const struct event *event,
				     const struct syscall_ranges *ranges)
{
	struct placed_run *placed_run = context;

	if (!trial_relocate(&placed_run->trial, event, ranges))
		return NULL;
	if (event->kind == EVENT_SYSCALL_EXIT) {
		TRY(remote_leave_syscall(&placed_run->trial.run.tracee, event->tid));
		TRY(placer_split_huge_pages(&placed_run->placer, &placed_run->trial, event->tid));
	}
	TRY(placer_arrange(&placed_run->placer, &placed_run->trial, false));
	return placer_is_waiting(&placed_run->placer) ?
		       NULL :
		       error_because(CAUSE_TIMEOUT, error_new(STATUS_OK, NULL, "all are placed"));
}

/* Traces the call until all pages have been mapped, the call ends, or the time is up. */
static struct error *follow_call(struct placed_run *placed_run)
{
	struct run *run = &placed_run->trial.run;

	run->tracee.deadline_ns = clock_now_ns() + FOLLOW_TIMEOUT_NS;

	struct error *error =
		nonlocal_exit_watch(run) ?:
			run_to_return(run, &(struct run_observer){ place_new_pages, placed_run });

	if (error && error->cause != CAUSE_TIMEOUT && error->cause != CAUSE_EXITED)
		return error;
	error_free(error);
	return NULL;
}

/*
 * Removes the breakpoints, and moves their pages again if the pool pins them. Before Linux 5.19, a
 * debugger's write gives a pinned page of code a new frame.
 */
static struct error *remove_breakpoints(struct placed_run *placed_run)
{
	struct tracee *tracee = &placed_run->trial.run.tracee;
	struct placer *placer = &placed_run->placer;

	vec_each(breakpoint, &tracee->breakpoints) {
		TRY(breakpoint_disarm(tracee, breakpoint->address));
		for (size_t i = 0; i < placer->count; i++) {
			if (placer->pages[i].address == page_floor(breakpoint->address) &&
			    placer->pages[i].pool && !placer->pages[i].pool->ops->verify)
				placer->pages[i].address = 0;
		}
	}
	return placer_arrange(placer, &placed_run->trial, false);
}

static size_t count_placed(const struct placed_run *placed_run)
{
	size_t count = 0;

	for (size_t i = 0; i < placed_run->placer.count; i++)
		count += placed_run->placer.pages[i].pool == placed_run->pool &&
			 placed_run->placer.pages[i].status == MOVE_PLACED;
	return count;
}

struct error *placed_run_place(struct placed_run *placed_run, unmoved_list *unmoved,
			       warning_list *warnings, size_t *placed)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct top_pages *top_pages = &placed_run->top_pages;
	struct trial *trial = &placed_run->trial;
	struct run *run = &trial->run;

	TRY(calls_reach(run, NULL));
	TRY(run_settle_layout(run, &maps));
	TRY(match_build(&placed_run->target, top_pages->profile, placed_run->name));
	TRY(list_pages(placed_run));
	trial->footprint = &placed_run->footprint;
	trial_locate(trial);
	placer_begin(&placed_run->placer, trial->footprint, top_pages->indices,
		     top_pages->pages.count, placed_run->pool, placed_run->rest);
	TRY(placer_split_huge_pages(&placed_run->placer, trial, run->tid));
	TRY(placer_arrange(&placed_run->placer, trial, true));

	struct error *error =
		placer_is_waiting(&placed_run->placer) ? follow_call(placed_run) : NULL;

	/* This fails only for a program that has ended. */
	if (run->end.kind == EVENT_NONE)
		error_free(remove_breakpoints(placed_run) ?:
				   placer_verify(&placed_run->placer, trial));
	placer_end(&placed_run->placer);
	*placed = count_placed(placed_run);
	top_pages_warn(top_pages, placed_run->pool, placed_run->rest, warnings);
	top_pages_list_unmoved(top_pages, &placed_run->placer, &placed_run->target.mappings,
			       trial->footprint, unmoved, warnings);
	return error;
}

struct error *placed_run_excuse(const struct run *run, struct error *error, const char *what)
{
	if (!error || error->cause == CAUSE_DAMAGED)
		return error;
	error = error_reword(error, "%s: %s", what, error->message);
	console_print_warning(error->message,
			      run->end.kind == EVENT_KILLED ? "let the program run up to the call" :
			      run->end.kind ? "check the arguments after --, and --call" :
					      error->hint);
	error_free(error);
	return NULL;
}

struct error *placed_run_end(struct run *run, struct error *error)
{
	if (!error || !run->tracee.pid)
		return error ?: run_detach(run, UINT64_MAX);
	/* The shell waits for the program's process, so that process must exit with the status. */
	console_print_error(error);
	run_exit(run, (int)error->status);
	error_free(error);
	return NULL;
}
