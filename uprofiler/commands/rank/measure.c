#include "commands/rank/measure.h"

#include <math.h>
#include <sys/param.h>

#include "commands/rank/idle_pages.h"
#include "experiment/profile_match.h"
#include "search/ranking_curve.h"
#include "util/text.h"

/*
 * The curve is too noisy if the margin of error of the total gain exceeds both the first share of
 * that gain and the second share of the runtime.
 */
#define MAX_RELATIVE_MARGIN 0.2
#define MIN_NOTABLE_MARGIN 0.01

struct ranked_page {
	uint32_t index; /* into the footprint */
	uint32_t rank; /* from 0 */
};

struct ranker {
	struct experiment *experiment;
	uint32_t ranked; /* the pages on the curve, including absent and idle ones */
	VEC(struct ranked_page) order; /* the pages that lose the cache throughout the call */
	VEC(uint32_t) idle; /* footprint indices of those that lose it once, in order of rank */
	uint32_t first_idle_rank;
	uint32_t *uncached; /* the selection for the current trial */
	/*
	 * The pages that only the profile has, and those that only this call touches. Library pages
	 * that are not significant do not count, because other processes can make them seem
	 * touched.
	 */
	size_t absent, unranked;
	size_t found; /* pages of the profile that this call touches */
};

static void ranker_deinit(struct ranker *ranker)
{
	vec_free(&ranker->order);
	vec_free(&ranker->idle);
	free(ranker->uncached);
}

static struct error *order_pages(struct ranker *ranker, const struct profile *profile, bool reverse)
{
	const struct footprint *footprint = &ranker->experiment->session.footprint;
	AUTO_FREE uint32_t *indices = match_pages(ranker->experiment, profile);
	AUTO_FREE bool *ranked = xcalloc(footprint->pages.count, sizeof(*ranked));
	unsigned int regions = ranker->experiment->spec.regions;
	AUTO_FREE bool *idle =
		ranker->experiment->backend->ops->dilutes ? idle_pages_find(profile) : NULL;

	for (size_t n = 0; n < profile->pages.count; n++) {
		size_t i = reverse ? profile->pages.count - 1 - n : n;

		if (!(regions & 1U << profile->pages.at[i].region))
			continue;
		if (indices[i] == MATCH_NONE || ranked[indices[i]]) {
			ranker->absent += profile->pages.at[i].region != REGION_LIBS ||
					  profile->pages.at[i].significant;
		} else {
			ranked[indices[i]] = true;
			ranker->found++;
			if (idle && idle[i]) {
				vec_push(&ranker->idle, indices[i]);
				continue;
			}
			vec_push(&ranker->order, indices[i], ranker->ranked);
		}
		ranker->ranked++;
	}
	/* Idle pages rank below all others, since their own order among those is only noise. */
	ranker->first_idle_rank = reverse ? 0 : ranker->ranked;
	ranker->ranked += ranker->idle.count;
	for (size_t i = 0; reverse && i < ranker->order.count; i++)
		ranker->order.at[i].rank += ranker->idle.count;
	if (!ranker->found)
		return error_new(STATUS_FAILED, "check --regions and --call, or profile this input",
				 "the call touches none of the profile's pages");

	regions &= method_regions(&profile->method) & ~(1U << REGION_LIBS);
	for (size_t i = 0; i < footprint->pages.count; i++)
		ranker->unranked += !ranked[i] && (regions & 1U << footprint->pages.at[i].region);
	ranker->uncached = xcalloc(ranker->order.count, sizeof(*ranker->uncached));
	return NULL;
}

/* Runs a trial in which the first @cached pages stay cached, and the others lose the cache. */
static struct error *rank_trial(void *context, uint32_t cached, struct outcome *outcome)
{
	const struct ranker *ranker = context;
	size_t count = ranker->order.count;
	size_t cached_idle = MIN(cached - MIN(cached, ranker->first_idle_rank), ranker->idle.count);

	for (size_t i = 0; i < count; i++)
		ranker->uncached[i] = ranker->order.at[i].rank < cached ? SELECTION_GAP :
									  ranker->order.at[i].index;
	return experiment_trial(
		ranker->experiment,
		&(struct selection){ ranker->uncached, count, .width = count,
				     .once = ranker->idle.count ? ranker->idle.at + cached_idle :
								  NULL,
				     .once_count = ranker->idle.count - cached_idle },
		outcome);
}

static void warn_of_mismatch(const struct ranker *ranker, const struct profile *profile,
			     warning_list *warnings)
{
	const char *hint =
		profile->head.complete ?
			"profile with these arguments for a curve that covers every page" :
			MATCH_FINISH_HINT;

	match_warn_incomplete(profile, warnings);
	/* Tolerate one page, because any change of the arguments can shift the stack by a page. */
	if (ranker->absent > 1)
		warning_add(warnings, "absent_pages", hint,
			    "this call does not touch %zu of the profile's %s", ranker->absent,
			    text_count(ranker->ranked, "page").text);
	if (ranker->unranked > 1)
		warning_add(warnings, "unranked_pages", hint,
			    "this call touches %s that the profile lacks, and they stay cached",
			    text_count(ranker->unranked, "page").text);
}

struct error *rank_measure(struct experiment *experiment, const struct profile *profile,
			   bool reverse, double max_slowdown, struct ranking *result)
{
	CLEANUP(ranker_deinit) struct ranker ranker = { .experiment = experiment };
	CLEANUP(sampler_deinit)
	struct sampler sampler = experiment_sampler(experiment, rank_trial, &ranker);

	TRY(order_pages(&ranker, profile, reverse));

	CLEANUP(curve_deinit)
	struct curve curve = { ranker.ranked, ranker.first_idle_rank,
			       .max_slowdown = max_slowdown };
	struct error *error = curve_measure(&curve, &sampler, experiment->spec.samples,
					    experiment->spec.exhaustive);

	if (!curve.points.count)
		return error;
	result->head.complete = !error && !sampler.out_of_time;
	result->reversed = reverse;
	result->working_set_pages = curve.working_set_pages;
	result->working_set_low_pages = curve.working_set_low_pages;
	result->working_set_high_pages = curve.working_set_high_pages;
	result->working_set_slowdown = curve.working_set_slowdown;
	result->max_slowdown = max_slowdown;
	result->sufficient_pages = result->head.complete ? curve.sufficient_pages : -1;
	result->idle_pages = (int64_t)ranker.idle.count;
	experiment_describe(experiment, &sampler, MODE_KEEP, &curve.controls, &result->head,
			    &result->method);
	warn_of_mismatch(&ranker, profile, &result->head.warnings);

	struct estimate gain = curve.points.at[0].change;

	/* A pass that at least doubles the call's time is not too slow to have an effect. */
	if (gain.value > 1)
		warning_remove(&result->head.warnings, "slow_sweep");
	sampler_warn(&sampler, &curve.controls,
		     gain.high - gain.value >
			     fmax(MAX_RELATIVE_MARGIN * gain.value, MIN_NOTABLE_MARGIN),
		     &result->head.warnings);

	double ns = result->method.baseline_ns.value;

	/* Clamp to 1 ns, because a very slow control trial can put a change below -100%. */
	vec_each(point, &curve.points)
		vec_push(&result->points, point->pages,
			 { MAX(1, ns * (1 + point->change.value)),
			   MAX(1, ns * (1 + point->change.low)),
			   MAX(1, ns * (1 + point->change.high)) },
			 (int64_t)point->samples);
	return error;
}
