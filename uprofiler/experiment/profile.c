#include "experiment/profile.h"

#include <sys/param.h>

#include "experiment/event_deltas.h"
#include "experiment/profile_match.h"
#include "experiment/profile_records.h"
#include "stats/summary.h"
#include "util/clock.h"

#define PILOT_ROUNDS 7
/* Beyond this, it pays to see first which pages are in use most. */
#define MANY_PAGES 1024
#define MOST_MOVED_PAGES 1024U

struct profiler {
	struct rig *rig;
	VEC(uint32_t) chosen; /* indices into the footprint */
	uint32_t *others; /* for keep mode: all chosen pages, but for those under test */
	uint32_t *places; /* where each page of the footprint is in those two */
};

static void profiler_deinit(struct profiler *profiler)
{
	vec_free(&profiler->chosen);
	free(profiler->others);
	free(profiler->places);
}

static struct error *choose_pages(struct profiler *profiler)
{
	const struct footprint *footprint = &profiler->rig->session.footprint;
	unsigned int touched = 0;

	profiler->others = xcalloc(footprint->pages.count, sizeof(uint32_t));
	profiler->places = xcalloc(footprint->pages.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < footprint->pages.count; i++) {
		unsigned int region = 1U << footprint->pages.at[i].region;

		if (rig_refusal(profiler->rig, i))
			continue;
		touched |= region;
		if (!(region & profiler->rig->spec.regions))
			continue;
		profiler->places[i] = profiler->chosen.count;
		profiler->others[profiler->chosen.count] = i;
		vec_push(&profiler->chosen, i);
	}
	if (profiler->chosen.count)
		return NULL;

	AUTO_FREE char *wanted = regions_format(profiler->rig->spec.regions);
	AUTO_FREE char *available = regions_format(touched);

	return error_hint(error_new(STATUS_FAILED, NULL,
				    "the call touches no page in %s that can be measured", wanted),
			  "its pages are in --regions %s", available);
}

/* Only the pages under test lose the cache, or are moved. */
static struct error *single_trial(void *context, const uint32_t *pages, size_t count,
				  struct outcome *outcome)
{
	struct rig *rig = ((const struct profiler *)context)->rig;

	return rig_trial(rig,
			 &(struct selection){ pages, count, count, rig->pool, .rest = rig->rest },
			 outcome);
}

/* A page matters by the time that a faster pool saves, or that a slower one adds. */
static struct error *find_direction(const struct profiler *profiler)
{
	struct rig *rig = profiler->rig;
	double changes[PILOT_ROUNDS];

	for (size_t round = 0; round < PILOT_ROUNDS; round++) {
		struct selection selection = { profiler->chosen.at, .pool = rig->pool,
					       .rest = rig->rest };
		struct outcome none, all;

		TRY(rig_trial(rig, &selection, &none));
		selection.count = profiler->chosen.count;
		TRY(rig_trial(rig, &selection, &all));
		changes[round] = all.ns / none.ns - 1;
	}
	rig->spec.mode = summary_median(changes, PILOT_ROUNDS) < -COMPARE_LEAST_CHANGE ? MODE_KEEP :
											 MODE_DROP;
	return NULL;
}

static size_t pages_that_fit(const struct rig *rig, size_t wanted)
{
	return rig->pool->lasting ? MIN(wanted, rig->pool->free_pages ?: 1) : wanted;
}

static struct error *prepare_moves(const struct profiler *profiler, const struct profile *earlier)
{
	struct rig *rig = profiler->rig;

	if (rig->spec.mode == MODE_DEFAULT && earlier)
		rig->spec.mode = strcmp(earlier->method.mode, mode_names[MODE_KEEP]) == 0 ?
					 MODE_KEEP :
					 MODE_DROP;
	if (rig->rest)
		TRY(rig->rest->ops->reserve(rig->rest, rig->session.footprint.pages.count));
	if (rig->spec.mode != MODE_DEFAULT)
		return NULL;

	/* A small pool, such as a scratchpad, is judged by the pages that fit. */
	struct profiler pilot = *profiler;

	pilot.chosen.count = pages_that_fit(rig, pilot.chosen.count);
	TRY(rig->pool->ops->reserve(rig->pool, pilot.chosen.count));
	return find_direction(&pilot);
}

static struct error *keep_trial(void *context, const uint32_t *pages, size_t count,
				struct outcome *outcome)
{
	const struct profiler *profiler = context;
	size_t all = profiler->chosen.count;

	for (size_t i = 0; i < count; i++)
		profiler->others[profiler->places[pages[i]]] = SELECTION_GAP;

	struct error *error = rig_trial(
		profiler->rig, &(struct selection){ profiler->others, all, .width = all }, outcome);

	for (size_t i = 0; i < count; i++)
		profiler->others[profiler->places[pages[i]]] = pages[i];
	return error;
}

static void list_candidates(const struct profiler *profiler, const uint32_t *sightings,
			    const struct profile *earlier, struct search *search)
{
	const struct rig *rig = profiler->rig;
	AUTO_FREE uint32_t *indices = earlier ? match_pages(rig, earlier) : NULL;
	AUTO_FREE bool *alone = xcalloc(rig->session.footprint.pages.count, sizeof(*alone));

	/* What was measured alone gets more samples of its own. */
	for (size_t i = 0; earlier && i < earlier->pages.count; i++) {
		if (indices[i] != MATCH_NONE)
			alone[indices[i]] = earlier->pages.at[i].trials.count;
	}
	vec_each(page, &profiler->chosen)
		vec_push(&search->candidates, *page, sightings[*page],
			 rig->session.footprint.pages.at[*page].region, alone[*page]);
}

/* The second, since the first prepares a process that later ones may use again. */
static struct error *time_a_trial(struct search *search)
{
	for (int i = 0; i < 2; i++) {
		uint64_t start_ns = clock_now_ns();

		TRY(search->trial(search->context, NULL, 0, &(struct outcome){ 0 }));
		search->trial_ns = (double)(clock_now_ns() - start_ns);
	}
	return NULL;
}

static struct error *plan_search(struct profiler *profiler, const struct profile *earlier,
				 struct search *search)
{
	struct rig *rig = profiler->rig;
	AUTO_FREE uint32_t *sightings =
		xcalloc(rig->session.footprint.pages.count, sizeof(*sightings));
	bool keep = rig->spec.mode == MODE_KEEP && !rig_moves(rig);

	search->trial = keep ? keep_trial : single_trial;
	search->context = profiler;
	search->direction = rig_direction(rig);
	search->dilutes = rig->backend->ops->dilutes && !keep;
	search->samples = rig->spec.samples;
	search->exhaustive = rig->spec.exhaustive;
	if (rig_moves(rig)) {
		search->most_pages = pages_that_fit(
			rig,
			search->exhaustive ? 1 : MIN(profiler->chosen.count, MOST_MOVED_PAGES));
		TRY(rig->pool->ops->reserve(rig->pool, search->most_pages));
	}
	if (!search->exhaustive && profiler->chosen.count > MANY_PAGES)
		TRY(session_sight(&rig->session, rig->deadline_ns, sightings));
	list_candidates(profiler, sightings, earlier, search);
	return rig->deadline_ns && !search->exhaustive ? time_a_trial(search) : NULL;
}

struct error *profile_measure(struct rig *rig, struct profile *earlier, struct profile *result)
{
	CLEANUP(profiler_deinit) struct profiler profiler = { .rig = rig };
	CLEANUP(search_deinit) struct search search = { 0 };

	TRY(choose_pages(&profiler));
	if (rig_moves(rig))
		TRY(prepare_moves(&profiler, earlier));
	TRY(plan_search(&profiler, earlier, &search));

	CLEANUP(sampler_deinit) struct sampler sampler = rig_sampler(rig, NULL, NULL);

	sampler.readings_per_trial = effects_readings(rig);

	struct error *error = search_run(&search, &sampler);

	result->head.complete = !error && !sampler.out_of_time;
	if (search.controls.count)
		records_make(rig, &sampler, &search, earlier, result);
	if (!error && !result->pages.count && sampler.out_of_time)
		return error_new(STATUS_FAILED, "give a longer --time-limit",
				 "the time limit ended before any page was measured");
	if (!error && !result->pages.count)
		return error_new(STATUS_FAILED, "use --backend evict",
				 "none of the selected pages can be %s",
				 rig_moves(rig) ? "moved" : "made non-cacheable");
	return error;
}
