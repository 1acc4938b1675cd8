#include "commands/run/place_and_run.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/prctl.h>

#include "experiment/profile_match.h"
#include "memmap/pagemap.h"
#include "target/calls.h"
#include "target/nonlocal_exit.h"
#include "target/start.h"
#include "util/clock.h"

#define FOR_EVER_NS (1ULL << 62)
/* How long the call is followed, for pages that it has yet to allocate. */
#define FOLLOW_NS (10 * NS_PER_S)
#define CHUNK_PAGES 4096U

static void close_pools(struct deployment *deployment)
{
	pool_close(&deployment->pool);
	pool_close(&deployment->rest);
}

static struct error *open_pools(struct deployment *deployment)
{
	close_pools(deployment);
	TRY(pool_open(deployment->spec->pool, &deployment->pool));
	TRY(deployment->pool->ops->reserve(deployment->pool, deployment->choice.pages.count));
	if (!deployment->spec->rest)
		return NULL;
	TRY(pool_open(deployment->spec->rest, &deployment->rest));
	return deployment->rest->ops->reserve(deployment->rest, 1);
}

struct error *deploy_init(struct deployment *deployment, const struct rig_spec *spec,
			  const struct profile *profile, const char *name, size_t top)
{
	struct target_spec target = spec->target;

	target.hands_off = true;
	target.timeout_ns = FOR_EVER_NS;
	deployment->name = name;
	TRY(target_init(&deployment->target, &target));
	TRY(match_build(&deployment->target, profile, name));
	TRY(choice_init(&deployment->choice, profile, name, spec->regions, top));
	deployment->spec = spec;
	return open_pools(deployment);
}

void deploy_deinit(struct deployment *deployment)
{
	trial_deinit(&deployment->trial);
	placer_deinit(&deployment->placer);
	close_pools(deployment);
	vec_free(&deployment->footprint.pages);
	choice_deinit(&deployment->choice);
	target_deinit(&deployment->target);
}

static struct error *check_libraries(struct deployment *deployment)
{
	struct catalog *catalog = &deployment->target.catalog;
	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, deployment->trial.run.tid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		if ((vma->prot & PROT_EXEC) && vma->path[0] == '/')
			catalog_load(catalog, catalog_file(catalog, vma->path));
	}
	return match_build(&deployment->target, deployment->choice.profile, deployment->name);
}

/* Gives the program back a setting of bbprof's own, unless its sandbox might object. */
static void hand_back(struct tracee *tracee, pid_t tid, struct syscall call)
{
	error_free(remote_check_allowed(tracee, tid) ?:
						       remote_syscall(tracee, tid, &call, "restore"));
}

struct error *deploy_start(struct deployment *deployment)
{
	struct target *target = &deployment->target;
	struct tracee *tracee = &deployment->trial.run.tracee;

	TRY(start_run(&deployment->trial.run, target, RUN_PLAIN, OUTPUT_SHOW, target->spec.call));
	TRY(check_libraries(deployment));
	/* Its own addresses are settled, and the programs that it starts get random ones again. */
	hand_back(tracee, deployment->trial.run.tid,
		  (struct syscall){ SYS_personality, .args = { personality(0xffffffff) } });
	cpus_pin(0, sched_getcpu());
	/* A pool of colors belongs to the process that opened it. */
	return open_pools(deployment);
}

static struct error *add_resident_pages(struct footprint *footprint, const struct area *area,
					int pagemap)
{
	uint64_t entries[CHUNK_PAGES];

	for (remote_addr at = area->range.start;
	     (at = pagemap_skip_absent(pagemap, (struct range){ at, area->range.end })) <
	     area->range.end;) {
		size_t count = MIN((area->range.end - at) / page_bytes(), CHUNK_PAGES);

		TRY(pagemap_read(pagemap, at, entries, count));
		for (size_t i = 0; i < count; i++, at += page_bytes()) {
			if (pagemap_is_private(entries[i]))
				vec_push(&footprint->pages, area_offset(area, at), area->mapping,
					 .region = area->region);
		}
	}
	return NULL;
}

/* The profile's pages, and for the rest also whatever else the process has of its own. */
static struct error *list_pages(struct deployment *deployment)
{
	const struct profile *profile = deployment->choice.profile;
	const struct run *run = &deployment->trial.run;
	struct footprint *footprint = &deployment->footprint;
	AUTO_CLOSE int pagemap = -1;

	vec_each(record, &profile->pages) {
		struct page page;

		if (match_key(&deployment->target.catalog, profile, record, &page))
			vec_append(&footprint->pages, page);
	}
	if (deployment->rest)
		TRY(pagemap_open(run->tid, &pagemap));
	vec_each(area, &run->layout.areas) {
		if (deployment->rest && area_is_measurable(area))
			TRY(add_resident_pages(footprint, area, pagemap));
	}
	footprint_sort(footprint);

	choice_match(&deployment->choice, &deployment->target.catalog, footprint);

	struct pool *rest = deployment->rest;
	struct error *shortage = rest ? rest->ops->reserve(rest, footprint->pages.count) : NULL;

	if (!shortage)
		return NULL;
	/* Then it takes what fits, and the other pages are counted as unmoved. */
	error_free(shortage);
	return rest->ops->reserve(rest, 1);
}

static struct error *place_new_pages(void *context, const struct event *event,
				     const struct reach *reach)
{
	struct deployment *deployment = context;

	if (!trial_relocate(&deployment->trial, event, reach))
		return NULL;
	TRY(placer_arrange(&deployment->placer, &deployment->trial, false));
	return placer_is_waiting(&deployment->placer) ?
		       NULL :
		       error_because(CAUSE_TIMEOUT, error_new(STATUS_OK, NULL, "all are placed"));
}

static struct error *follow_call(struct deployment *deployment)
{
	struct run *run = &deployment->trial.run;

	run->tracee.deadline_ns = clock_now_ns() + FOLLOW_NS;

	struct error *error =
		escape_watch(run) ?:
			run_to_return(run, &(struct run_observer){ place_new_pages, deployment });

	if (error && error->cause != CAUSE_TIMEOUT && error->cause != CAUSE_EXITED)
		return error;
	error_free(error);
	return NULL;
}

static size_t count_placed(const struct deployment *deployment)
{
	size_t count = 0;

	for (size_t i = 0; i < deployment->placer.count; i++)
		count += deployment->placer.pages[i].pool == deployment->pool &&
			 deployment->placer.pages[i].fate == FATE_PLACED;
	return count;
}

struct error *deploy_place(struct deployment *deployment, unmoved_list *unmoved,
			   warning_list *warnings, size_t *placed)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct choice *choice = &deployment->choice;
	struct trial *trial = &deployment->trial;
	struct run *run = &trial->run;

	TRY(calls_reach(run, NULL));
	TRY(run_settle_layout(run, &maps));
	TRY(match_build(&deployment->target, choice->profile, deployment->name));
	TRY(list_pages(deployment));
	trial->footprint = &deployment->footprint;
	trial_locate(trial);
	placer_begin(&deployment->placer, trial->footprint, choice->indices, choice->pages.count,
		     deployment->pool, deployment->rest);
	TRY(placer_arrange(&deployment->placer, trial, true));

	/* Huge pages could swallow a page that is not pinned, or one that is yet to come. */
	if (deployment->pool->pins && (!deployment->rest || deployment->rest->pins) &&
	    !placer_is_waiting(&deployment->placer) && !prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0))
		hand_back(&run->tracee, run->tid,
			  (struct syscall){ SYS_prctl, .args = { PR_SET_THP_DISABLE } });

	struct error *error =
		placer_is_waiting(&deployment->placer) ? follow_call(deployment) : NULL;

	/* This fails only for a program that has ended. */
	if (run->end.kind == EVENT_NONE)
		error_free(placer_verify(&deployment->placer, trial));
	placer_end(&deployment->placer);
	*placed = count_placed(deployment);
	choice_warn(choice, deployment->pool, deployment->rest, warnings);
	choice_account(choice, &deployment->placer, &deployment->target.catalog, trial->footprint,
		       unmoved, warnings);
	return error;
}
