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
#define MAX_MOVED_PAGES 1024U

struct profiler {
	struct experiment *experiment;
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
	const struct footprint *footprint = &profiler->experiment->session.footprint;
	unsigned int touched = 0;

	profiler->others = xcalloc(footprint->pages.count, sizeof(uint32_t));
	profiler->places = xcalloc(footprint->pages.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < footprint->pages.count; i++) {
		unsigned int region = 1U << footprint->pages.at[i].region;

		if (experiment_refusal(profiler->experiment, i))
			continue;
		touched |= region;
		if (!(region & profiler->experiment->spec.regions))
			continue;
		profiler->places[i] = profiler->chosen.count;
		profiler->others[profiler->chosen.count] = i;
		vec_push(&profiler->chosen, i);
	}
	if (profiler->chosen.count)
		return NULL;

	AUTO_FREE char *wanted = regions_format(profiler->experiment->spec.regions);
	AUTO_FREE char *available = regions_format(touched);

	return error_hint(error_new(STATUS_FAILED, NULL,
				    "the call touches no page in %s that can be measured", wanted),
			  "its pages are in --regions %s", available);
}

/* Only the pages under test lose the cache, or are moved. */
static struct error *single_trial(void *context, const uint32_t *pages, size_t count,
				  struct outcome *outcome)
{
	struct experiment *experiment = ((const struct profiler *)context)->experiment;

	return experiment_trial(experiment,
				&(struct selection){ pages, count, count, experiment->pool,
						     .rest = experiment->rest },
				outcome);
}

/* A page matters by the time that a faster pool saves, or that a slower one adds. */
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

	/* A small pool, such as a scratchpad, is judged by the pages that fit. */
	struct profiler pilot = *profiler;

	pilot.chosen.count = pages_that_fit(experiment, pilot.chosen.count);
	TRY(experiment->pool->ops->reserve(experiment->pool, pilot.chosen.count));
	return find_direction(&pilot);
}

static struct error *keep_trial(void *context, const uint32_t *pages, size_t count,
				struct outcome *outcome)
{
	const struct profiler *profiler = context;
	size_t all = profiler->chosen.count;

	for (size_t i = 0; i < count; i++)
		profiler->others[profiler->places[pages[i]]] = SELECTION_GAP;

	struct error *error = experiment_trial(
		profiler->experiment, &(struct selection){ profiler->others, all, .width = all },
		outcome);

	for (size_t i = 0; i < count; i++)
		profiler->others[profiler->places[pages[i]]] = pages[i];
	return error;
}

static void list_candidates(const struct profiler *profiler, const uint32_t *access_samples,
			    const struct profile *earlier, struct search *search)
{
	const struct experiment *experiment = profiler->experiment;
	AUTO_FREE uint32_t *indices = earlier ? match_pages(experiment, earlier) : NULL;
	AUTO_FREE bool *alone = xcalloc(experiment->session.footprint.pages.count, sizeof(*alone));

	/* What was measured alone gets more samples of its own. */
	for (size_t i = 0; earlier && i < earlier->pages.count; i++) {
		if (indices[i] != MATCH_NONE)
			alone[indices[i]] = earlier->pages.at[i].trials.count;
	}
	vec_each(page, &profiler->chosen)
		vec_push(&search->candidates, *page, access_samples[*page],
			 experiment->session.footprint.pages.at[*page].region, alone[*page]);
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
	struct experiment *experiment = profiler->experiment;
	AUTO_FREE uint32_t *access_samples =
		xcalloc(experiment->session.footprint.pages.count, sizeof(*access_samples));
	bool keep = experiment->spec.mode == MODE_KEEP && !experiment_moves(experiment);

	search->trial = keep ? keep_trial : single_trial;
	search->context = profiler;
	search->direction = experiment_direction(experiment);
	search->dilutes = experiment->backend->ops->dilutes && !keep;
	search->samples = experiment->spec.samples;
	search->exhaustive = experiment->spec.exhaustive;
	if (experiment_moves(experiment)) {
		search->max_pages = pages_that_fit(
			experiment,
			search->exhaustive ? 1 : MIN(profiler->chosen.count, MAX_MOVED_PAGES));
		TRY(experiment->pool->ops->reserve(experiment->pool, search->max_pages));
	}
	if (!search->exhaustive && profiler->chosen.count > MANY_PAGES)
		TRY(session_sample_accesses(&experiment->session, experiment->deadline_ns,
					    access_samples));
	list_candidates(profiler, access_samples, earlier, search);
	return experiment->deadline_ns && !search->exhaustive ? time_a_trial(search) : NULL;
}

struct error *profile_measure(struct experiment *experiment, struct profile *earlier,
			      struct profile *result)
{
	CLEANUP(profiler_deinit) struct profiler profiler = { .experiment = experiment };
	CLEANUP(search_deinit) struct search search = { 0 };

	TRY(choose_pages(&profiler));
	if (experiment_moves(experiment))
		TRY(prepare_moves(&profiler, earlier));
	TRY(plan_search(&profiler, earlier, &search));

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
