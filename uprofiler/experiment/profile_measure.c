#include "experiment/profile_measure.h"

#include <sys/param.h>

#include "experiment/cold_start.h"
#include "experiment/event_deltas.h"
#include "experiment/profile_builder.h"
#include "experiment/profile_match.h"
#include "experiment/verdict.h"
#include "stats/summary.h"
#include "util/clock.h"

/* The number of pairs of trials from which find_direction() chooses the mode. */
#define PILOT_ROUNDS 7
/* With more pages than this, the search first samples which pages the call accesses most. */
#define MAX_UNSAMPLED_PAGES 1024
/* Limits the size of a group under the move back end, and so the room reserved in the pool. */
#define MAX_MOVED_PAGES 1024U

struct profiler {
	struct experiment *experiment;
	VEC(uint32_t) chosen; /* footprint indices of the pages to measure */
	uint32_t *uncached; /* for keep mode: a copy of chosen, with gaps for the tested pages */
	uint32_t *positions; /* maps a footprint index to an index into chosen and uncached */
};

static void profiler_deinit(struct profiler *profiler)
{
	vec_free(&profiler->chosen);
	free(profiler->uncached);
	free(profiler->positions);
}

/* Lists the touched pages that lie in --regions and that the back end can act on. */
static struct error *choose_pages(struct profiler *profiler)
{
	const struct footprint *footprint = &profiler->experiment->session.footprint;
	unsigned int touched = 0;

	profiler->uncached = xcalloc(footprint->pages.count, sizeof(uint32_t));
	profiler->positions = xcalloc(footprint->pages.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < footprint->pages.count; i++) {
		unsigned int region = 1U << footprint->pages.at[i].region;

		if (experiment_refusal(profiler->experiment, i))
			continue;
		touched |= region;
		if (!(region & profiler->experiment->spec.regions))
			continue;
		profiler->positions[i] = profiler->chosen.count;
		profiler->uncached[profiler->chosen.count] = i;
		vec_push(&profiler->chosen, i);
	}
	if (profiler->chosen.count)
		return NULL;

	if (!touched)
		return error_new(STATUS_FAILED, "try --backend evict",
				 "this back end cannot measure any page that the call touches");

	AUTO_FREE char *wanted = regions_format(profiler->experiment->spec.regions);
	AUTO_FREE char *available = regions_format(touched);

	return error_hint(error_new(STATUS_FAILED, NULL,
				    "the call touches no page in %s that can be measured", wanted),
			  "its pages are in --regions %s", available);
}

/* Runs a trial in which only the pages under test lose the cache, or are moved. */
static struct error *select_trial(void *context, const uint32_t *pages, size_t count,
				  struct outcome *outcome)
{
	struct experiment *experiment = ((const struct profiler *)context)->experiment;

	return experiment_trial(experiment,
				&(struct selection){ pages, count, count, .pool = experiment->pool,
						     .rest = experiment->rest },
				outcome);
}

/*
 * Chooses the mode by timing the call with none and with all of the pages in the pool. A faster
 * pool gives keep mode (time saved), and any other gives drop mode (time added).
 */
static struct error *find_direction(const struct profiler *profiler)
{
	struct experiment *experiment = profiler->experiment;
	double changes[PILOT_ROUNDS];

	for (size_t round = 0; round < PILOT_ROUNDS; round++) {
		struct selection selection = { profiler->chosen.at, .pool = experiment->pool,
					       .rest = experiment->rest };
		struct outcome none, all;

		TRY(experiment_trial(experiment, &selection, &none));
		selection.count = profiler->chosen.count;
		TRY(experiment_trial(experiment, &selection, &all));
		changes[round] = all.ns / none.ns - 1;
	}
	experiment->spec.mode =
		summary_median(changes, PILOT_ROUNDS) < -COMPARE_MIN_CHANGE ? MODE_KEEP : MODE_DROP;
	return NULL;
}

static size_t pages_that_fit(const struct experiment *experiment, size_t wanted)
{
	return experiment->pool->persistent ? MIN(wanted, experiment->pool->free_pages ?: 1) :
					      wanted;
}

/* Reserves room in the --rest pool, and chooses the mode if the user gave none. */
static struct error *prepare_moves(const struct profiler *profiler, const struct profile *earlier)
{
	struct experiment *experiment = profiler->experiment;

	if (experiment->spec.mode == MODE_DEFAULT && earlier)
		experiment->spec.mode = strcmp(earlier->method.mode, mode_names[MODE_KEEP]) == 0 ?
						MODE_KEEP :
						MODE_DROP;
	if (experiment->rest)
		TRY(experiment->rest->ops->reserve(experiment->rest,
						   experiment->session.footprint.pages.count));
	if (experiment->spec.mode != MODE_DEFAULT)
		return NULL;

	/* A small pool, such as a scratchpad, is tried with only as many pages as fit. */
	struct profiler pilot = *profiler;

	pilot.chosen.count = pages_that_fit(experiment, pilot.chosen.count);
	TRY(experiment->pool->ops->reserve(experiment->pool, pilot.chosen.count));
	return find_direction(&pilot);
}

/* Runs a trial in which all chosen pages lose the cache, except those under test. */
static struct error *keep_trial(void *context, const uint32_t *pages, size_t count,
				struct outcome *outcome)
{
	const struct profiler *profiler = context;
	size_t all = profiler->chosen.count;

	for (size_t i = 0; i < count; i++)
		profiler->uncached[profiler->positions[pages[i]]] = SELECTION_GAP;

	struct error *error = experiment_trial(
		profiler->experiment, &(struct selection){ profiler->uncached, all, .width = all },
		outcome);

	for (size_t i = 0; i < count; i++)
		profiler->uncached[profiler->positions[pages[i]]] = pages[i];
	return error;
}

static void list_candidates(const struct profiler *profiler, const uint32_t *access_samples,
			    const struct profile *earlier, struct search *search)
{
	const struct experiment *experiment = profiler->experiment;
	AUTO_FREE uint32_t *indices = earlier ? match_pages(experiment, earlier) : NULL;
	AUTO_FREE bool *alone = xcalloc(experiment->session.footprint.pages.count, sizeof(*alone));

	/* A page that was measured alone in @earlier is measured alone again, to add samples. */
	for (size_t i = 0; earlier && i < earlier->pages.count; i++) {
		if (indices[i] != MATCH_NONE)
			alone[indices[i]] = earlier->pages.at[i].trials.count;
	}
	vec_each(page, &profiler->chosen)
		vec_push(&search->candidates, *page, access_samples[*page],
			 experiment->session.footprint.pages.at[*page].region, alone[*page]);
}

/*
 * Estimates how long a trial takes, so that the search can plan for a time limit. The second trial
 * counts, because the first also prepares a process that later trials may reuse.
 */
static struct error *estimate_trial_time(struct search *search)
{
	for (int i = 0; i < 2; i++) {
		uint64_t start_ns = clock_now_ns();

		TRY(search->trial(search->context, NULL, 0, &(struct outcome){ 0 }));
		search->trial_ns = (double)(clock_now_ns() - start_ns);
	}
	return NULL;
}

/* Whether the search has so many pages that it should start from those that are seen in use. */
static bool needs_leads(const struct profiler *profiler)
{
	const struct experiment *experiment = profiler->experiment;

	return !experiment->spec.exhaustive && !experiment->backend->ops->evicts_once &&
	       profiler->chosen.count > MAX_UNSAMPLED_PAGES;
}

static struct error *plan_search(struct profiler *profiler, const struct profile *earlier,
				 struct search *search)
{
	struct experiment *experiment = profiler->experiment;
	AUTO_FREE uint32_t *access_samples =
		xcalloc(experiment->session.footprint.pages.count, sizeof(*access_samples));
	bool keep = experiment_direction(experiment) == DIRECTION_FASTER &&
		    !experiment_moves(experiment);

	search->trial = keep ? keep_trial : select_trial;
	search->context = profiler;
	search->direction = experiment_direction(experiment);
	search->dilutes = experiment->backend->ops->dilutes;
	search->samples = experiment->spec.samples;
	search->exhaustive = experiment->spec.exhaustive;
	if (experiment_moves(experiment)) {
		search->max_pages = pages_that_fit(
			experiment,
			search->exhaustive ? 1 : MIN(profiler->chosen.count, MAX_MOVED_PAGES));
		TRY(experiment->pool->ops->reserve(experiment->pool, search->max_pages));
	}
	for (size_t i = 0; needs_leads(profiler) && i < experiment->session.accesses.count; i++)
		access_samples[experiment->session.accesses.at[i].page]++;
	list_candidates(profiler, access_samples, earlier, search);
	return experiment->deadline_ns && !search->exhaustive ? estimate_trial_time(search) : NULL;
}

/* Measures each page's impact when it is never cached, or moved. */
static struct error *search_pages(struct profiler *profiler, struct profile *earlier,
				  struct profile *result)
{
	struct experiment *experiment = profiler->experiment;
	CLEANUP(search_deinit) struct search search = { 0 };

	if (experiment_moves(experiment))
		TRY(prepare_moves(profiler, earlier));
	TRY(plan_search(profiler, earlier, &search));

	CLEANUP(sampler_deinit) struct sampler sampler = experiment_sampler(experiment, NULL, NULL);

	sampler.readings_per_trial = event_deltas_readings(experiment);

	struct error *error = search_run(&search, &sampler);

	result->head.complete = !error && !sampler.out_of_time;
	if (search.controls.count)
		profile_make_records(experiment, &sampler, &search, earlier, result);
	if (!error && !result->pages.count && sampler.out_of_time)
		return error_new(STATUS_FAILED, "give a longer --time-limit",
				 "the time limit ended before any page was measured");
	if (!error && !result->pages.count)
		return error_new(STATUS_FAILED, "use --backend evict",
				 "none of the selected pages can be %s",
				 experiment_moves(experiment) ? "moved" : "made non-cacheable");
	return error;
}

/* Fails if the options ask for something that a back end which evicts only once cannot measure. */
static struct error *check_cold_options(const struct experiment_spec *spec,
					const struct profile *earlier)
{
	const char *option = spec->mode == MODE_KEEP ? "--mode keep" :
			     spec->target.events     ? "--events" :
			     spec->target.phases     ? "--phases" :
			     earlier		     ? "--append" :
						       NULL;

	if (!option)
		return NULL;
	return error_new(
		STATUS_USAGE,
		"use --backend evict, which needs two cores; -n takes more samples in one run",
		"the cold back end cannot profile with %s", option);
}

/*
 * Whether to measure the cold start before the pages. A named back end or --exhaustive asks for one
 * measure alone, and a very small -n for no more than a quick look.
 */
static bool wants_cold_start(const struct experiment_spec *spec)
{
	return !spec->backend && !spec->exhaustive &&
	       (!spec->samples || spec->samples >= COMPARE_FEW_SAMPLES);
}

struct error *profile_measure(struct experiment *experiment, struct profile *earlier,
			      struct profile *result)
{
	CLEANUP(profiler_deinit) struct profiler profiler = { .experiment = experiment };
	const struct experiment_spec *spec = &experiment->spec;
	bool evicts_once = experiment->backend->ops->evicts_once;
	uint64_t cold_trials = 0;

	if (evicts_once)
		TRY(check_cold_options(spec, earlier));
	TRY(choose_pages(&profiler));
	if (needs_leads(&profiler) || (spec->target.names_allocations && !spec->exhaustive))
		TRY(session_sample_accesses(&experiment->session, needs_leads(&profiler)));

	bool keeps_cold_start = earlier && profile_has_cold_start(earlier);
	struct error *error = NULL;

	if (keeps_cold_start) {
		result->cold = earlier->cold;
		result->objects = earlier->objects;
		memset(&earlier->objects, 0, sizeof(earlier->objects));
	}
	if (evicts_once)
		error = cold_start_profile(experiment, profiler.chosen.at, profiler.chosen.count,
					   result);
	else if (!keeps_cold_start && wants_cold_start(spec))
		error = cold_start_add_objects(experiment, profiler.chosen.at,
					       profiler.chosen.count, earlier, result,
					       &cold_trials);
	if (!evicts_once && !error)
		error = search_pages(&profiler, earlier, result);
	result->method.trials += (int64_t)cold_trials;
	result->verdict = verdict_of_profile(result);
	return error;
}
