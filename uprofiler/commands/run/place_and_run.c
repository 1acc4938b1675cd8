#include "commands/run/place_and_run.h"

#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>

#include "experiment/profile_match.h"
#include "memmap/pagemap.h"
#include "target/call_timing.h"
#include "target/nonlocal_exit.h"
#include "target/start_run.h"
#include "util/clock.h"

#define NO_TIMEOUT_NS (1ULL << 62)
/* Limits how long the call is traced while some of its pages have not been allocated yet. */
#define FOLLOW_TIMEOUT_NS (10 * NS_PER_S)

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

struct error *placed_run_init(struct placed_run *placed_run, const struct experiment_spec *spec,
			      const struct profile *profile, const char *name, size_t top)
{
	struct target_spec target = spec->target;

	target.passthrough = true;
	target.timeout_ns = NO_TIMEOUT_NS;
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

/* Fails if a loaded library is another build than the one that was profiled. */
static struct error *check_libraries(struct placed_run *placed_run)
{
	struct mapping_table *mappings = &placed_run->target.mappings;
	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, placed_run->trial.run.tid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		if ((vma->prot & PROT_EXEC) && vma->path[0] == '/')
			mapping_table_load(mappings, mapping_table_file(mappings, vma->path));
	}
	return match_build(&placed_run->target, placed_run->top_pages.profile, placed_run->name);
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

	TRY(start_run(&placed_run->trial.run, target, RUN_PLAIN, OUTPUT_SHOW, target->spec.call));
	TRY(check_libraries(placed_run));
	/* Restore ASLR for the programs that it starts. Its own addresses are already fixed. */
	restore_setting(tracee, placed_run->trial.run.tid,
			(struct syscall){ SYS_personality, .args = { personality(0xffffffff) } });
	cpus_pin(0, sched_getcpu());
	/* Reopen the pools, because a pool of colors belongs to the process that opened it. */
	return open_pools(placed_run);
}

struct area_scan {
	struct footprint *footprint;
	const struct area *area;
};

static void add_private_page(void *context, remote_addr address, uint64_t entry)
{
	const struct area_scan *scan = context;

	if (pagemap_is_private(entry))
		vec_push(&scan->footprint->pages, area_offset(scan->area, address),
			 scan->area->mapping, .region = scan->area->region);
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
	AUTO_CLOSE int pagemap = -1;

	vec_each(record, &profile->pages) {
		struct page page;

		if (match_key(&placed_run->target.mappings, profile, record, &page))
			vec_append(&footprint->pages, page);
	}
	if (placed_run->rest)
		TRY(pagemap_open(run->tid, &pagemap));
	vec_each(area, &run->layout.areas) {
		if (placed_run->rest && area_is_measurable(area))
			TRY(pagemap_for_each_present(pagemap, area->range, add_private_page,
						     &(struct area_scan){ footprint, area }));
	}
	footprint_sort(footprint);

	top_pages_match(&placed_run->top_pages, &placed_run->target.mappings, footprint);

	struct pool *rest = placed_run->rest;
	struct error *shortage = rest ? rest->ops->reserve(rest, footprint->pages.count) : NULL;

	if (!shortage)
		return NULL;
	/* The pool is too small: move what fits, and report the other pages as unmoved. */
	error_free(shortage);
	return rest->ops->reserve(rest, 1);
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
	TRY(placer_arrange(&placed_run->placer, trial, true));

	/*
	 * Enable transparent huge pages again only if all pages are placed and pinned. A huge page
	 * could absorb a page that is not pinned, or not mapped yet.
	 */
	if (placed_run->pool->pins && (!placed_run->rest || placed_run->rest->pins) &&
	    !placer_is_waiting(&placed_run->placer) && !prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0))
		restore_setting(&run->tracee, run->tid,
				(struct syscall){ SYS_prctl, .args = { PR_SET_THP_DISABLE } });

	struct error *error =
		placer_is_waiting(&placed_run->placer) ? follow_call(placed_run) : NULL;

	/* This fails only for a program that has ended. */
	if (run->end.kind == EVENT_NONE)
		error_free(placer_verify(&placed_run->placer, trial));
	placer_end(&placed_run->placer);
	*placed = count_placed(placed_run);
	top_pages_warn(top_pages, placed_run->pool, placed_run->rest, warnings);
	top_pages_list_unmoved(top_pages, &placed_run->placer, &placed_run->target.mappings,
			       trial->footprint, unmoved, warnings);
	return error;
}
