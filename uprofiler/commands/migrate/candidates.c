#include "commands/migrate/candidates.h"

#include <sys/param.h>

#include "backend/move.h"
#include "experiment/profile_measure.h"

/* Pages are moved only for a call within these limits, since a profile takes hundreds of calls. */
#define MAX_CALL_NS (100.0 * NS_PER_MS)
#define MAX_FOOTPRINT_BYTES (64U << 20)
#define MIN_TIME_LEFT_NS (15 * NS_PER_S)
/* A page gets a place in the cache if its impact is at least this share of the mean of those that
 * fit. */
#define MIN_SHARE_OF_MEAN 0.25

typedef VEC(const struct page_record *) page_choice;

/* Chooses the most important pages that fit into @capacity, without those that only fill it up. */
static page_choice choose_pages(const struct profile *profile, size_t capacity)
{
	page_choice pages = { 0 };
	double total = 0;

	vec_each(page, &profile->pages) {
		if (page_weight(page) > 0 && pages.count < capacity) {
			vec_push(&pages, page);
			total += page_weight(page);
		}
	}

	double limit = MIN_SHARE_OF_MEAN * total / (double)MAX(pages.count, 1U);

	while (pages.count && page_weight(pages.at[pages.count - 1]) < limit)
		pages.count--;
	return pages;
}

static void plan_from_profile(struct candidate_plan *candidate, const struct profile *profile,
			      size_t capacity)
{
	page_choice pages AUTO_VEC = choose_pages(profile, capacity);

	plan_add_pages(&candidate->plan, profile, pages.at, pages.count);
	if (!pages.count)
		candidate->obstacle = xstrdup("no page gains from it, according to a profile");
}

/* Measures a profile with the back end @ops, and afterwards leaves the experiment as it was. */
static struct error *measure_profile(struct experiment *experiment, const struct backend_ops *ops,
				     struct pool *pool, struct profile *profile)
{
	struct experiment_spec spec = experiment->spec;

	TRY(experiment_change_backend(experiment, ops));
	experiment->spec.backend = ops;
	experiment->spec.mode = ops->default_mode;
	/* Here -n counts pairs of launches, of which a profile needs many more. */
	experiment->spec.samples = spec.samples ? MAX(spec.samples, COMPARE_FEW_SAMPLES) : 0;
	experiment->pool = pool;

	struct error *error = profile_measure(experiment, NULL, profile);

	experiment->spec = spec;
	experiment->pool = NULL;
	return error;
}

/* Plans for another memory, with a profile that moves one page at a time there. */
static struct error *plan_for_memory(struct experiment *experiment,
				     struct candidate_plan *candidate)
{
	CLEANUP(result_deinit) struct profile profile = EMPTY_PROFILE;

	TRY(measure_profile(experiment, &move_ops, candidate->pool, &profile));
	if (strcmp(profile.method.mode, mode_names[MODE_KEEP]) == 0)
		plan_from_profile(candidate, &profile,
				  pool_capacity_bytes(candidate->pool) / page_bytes());
	else
		candidate->obstacle =
			xstrdup("it is no faster than the memory that the program has");
	return NULL;
}

static struct error *prepare(struct experiment *experiment,
			     const struct pool_suggestion *suggestion,
			     const struct profile *profile, struct profile *own,
			     struct candidate_plan *candidate)
{
	const struct session *session = &experiment->session;

	if (pool_is_placed_by_object(suggestion->pool))
		return pool_open(suggestion->pool, &candidate->pool);
	if (session->target.spec.pid)
		return error_new(STATUS_FAILED, NULL,
				 "a running process can be given only huge pages");
	if (experiment->deadline_ns && clock_now_ns() + MIN_TIME_LEFT_NS > experiment->deadline_ns)
		return error_new(STATUS_FAILED, NULL,
				 "the time limit leaves too little time for it");
	if (session->footprint.pages.count * page_bytes() > MAX_FOOTPRINT_BYTES ||
	    (!profile && session->discovery.call_ns > MAX_CALL_NS))
		return error_new(STATUS_FAILED, NULL,
				 "the call is too large to try it unasked; name it with --pool");
	TRY(pool_open(suggestion->pool, &candidate->pool));
	if (suggestion->rest)
		TRY(pool_open(suggestion->rest, &candidate->rest));

	const struct colors *colors = &candidate->pool->colors;

	if (!colors->total)
		return plan_for_memory(experiment, candidate);
	if (!profile && !own->pages.count) {
		result_deinit(own);
		TRY(measure_profile(experiment, &cold_ops, NULL, own));
	}
	plan_from_profile(candidate, profile ?: own,
			  pool_cache(candidate->pool).bytes * colors_count(colors) / colors->total /
				  page_bytes());
	return NULL;
}

struct error *candidate_plans_list(struct migration *migration, const struct profile *profile,
				   struct profile *own, candidate_plan_list *candidates)
{
	struct experiment *experiment = migration->experiment;
	CLEANUP(pool_suggestions_deinit) pool_suggestion_list suggestions = { 0 };

	if (migration->spec.is_automatic)
		suggestions = pool_suggest_all();
	else
		vec_push(&suggestions, .pool = xstrdup(experiment->pool->name));
	vec_each(suggestion, &suggestions) {
		struct candidate_plan candidate = {
			.plan = { xstrdup(suggestion->pool),
				  suggestion->rest ? xstrdup(suggestion->rest) : NULL,
				  .speedup = { NAN, NAN, NAN } }
		};
		struct error *error = prepare(experiment, suggestion, profile, own, &candidate);

		if (error) {
			candidate.obstacle = xstrdup(error->message);
			pool_close(&candidate.pool);
		}
		error_free(error);
		vec_append(candidates, candidate);
		TRY(signals_check());
	}
	return experiment_change_backend(experiment, &move_ops);
}

void candidate_plans_deinit(candidate_plan_list *candidates)
{
	vec_each(candidate, candidates) {
		plan_deinit(&candidate->plan);
		pool_close(&candidate->pool);
		pool_close(&candidate->rest);
		free(candidate->obstacle);
	}
	vec_free(candidates);
}
