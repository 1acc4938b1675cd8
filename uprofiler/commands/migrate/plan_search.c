#include "commands/migrate/plan_search.h"

#include <sys/param.h>

#include "commands/migrate/candidates.h"
#include "commands/migrate/huge_objects.h"
#include "commands/migrate/verdict.h"

/* The time for comparing one candidate with the plain program, and for confirming the best. */
#define SCREENING_NS (4.0 * NS_PER_S)
#define MIN_SCREENING_PAIRS 5U
#define CONFIRMING_NS (12.0 * NS_PER_S)
#define MIN_CONFIRMING_PAIRS 12U
#define MAX_PAIRS 100U
/* A gain that looks real is confirmed further, within these limits, until its margin is this small.
 */
#define GOOD_MARGIN 0.03
#define MAX_CONFIRMING_NS (60.0 * NS_PER_S)
#define MAX_CONFIRMING_PAIRS 300U

struct search_state {
	struct migration *migration;
	struct launcher launcher;
	struct treatment plain;
	candidate_plan_list candidates;
	struct paired_times times; /* of the confirmation */
};

static void state_init(struct search_state *state, struct migration *migration,
		       const struct scenario *baseline, const struct method *method)
{
	*state =
		(struct search_state){ migration,
				       { migration->experiment,
					 baseline->interfered ? &migration->interference : NULL,
					 .method = method },
				       .plain.load = scenario_set_load(&migration->set, baseline) };
}

static void state_deinit(struct search_state *state)
{
	live_promoter_deinit(&state->launcher.live_promoter);
	candidate_plans_deinit(&state->candidates);
	paired_times_deinit(&state->times);
}

/* Runs pairs of the plain program and @treatment. The time limit ends them early, and is no error.
 */
static struct error *compare(struct search_state *state, const struct treatment *treatment,
			     const char *stage, size_t pairs, struct paired_times *times,
			     struct result *head)
{
	const struct progress *progress = &state->launcher.experiment->spec.progress;
	struct error *error = NULL;

	while (!error && times->first.count < pairs) {
		error = launcher_run_pair(&state->launcher, &state->plain, treatment, times);
		progress->report(progress->context, stage, times->first.count, pairs,
				 2 * state->launcher.launch_ns *
					 (double)(pairs - times->first.count));
	}
	head->complete &= !error;
	if (!error || error->cause != CAUSE_TIME_LIMIT)
		return error;
	error_free(error);
	return NULL;
}

/*
 * Returns whether more pairs are worth their time. This never stops because a gain has become
 * significant, which would make false ones more likely.
 */
static bool needs_more_pairs(const struct paired_times *times)
{
	struct estimate speedup = paired_times_ratio(times);

	return speedup.value > 1 + GOOD_MARGIN && speedup.high - speedup.value > GOOD_MARGIN;
}

/* Confirms @plan on fresh pairs, and if it holds, moves it into @result. */
static struct error *confirm(struct search_state *state, struct plan *plan,
			     struct treatment treatment, struct migrate_result *result)
{
	size_t pairs = launcher_plan_pairs(&state->launcher, CONFIRMING_NS, MIN_CONFIRMING_PAIRS,
					   MAX_PAIRS);
	size_t max_pairs = launcher_plan_pairs(&state->launcher, MAX_CONFIRMING_NS, pairs,
					       MAX_CONFIRMING_PAIRS);
	struct error *error;

	treatment.plan = plan;
	for (;; pairs = MIN(pairs + pairs / 2, max_pairs)) {
		error = compare(state, &treatment, "confirming the gain", pairs, &state->times,
				&result->head);
		if (error || !result->head.complete || pairs >= max_pairs ||
		    !needs_more_pairs(&state->times))
			break;
	}
	plan->speedup = paired_times_ratio(&state->times);
	plan->pairs = (int64_t)state->times.first.count;
	plan->calls = (int64_t)state->launcher.calls;
	return error ?: pool_check(treatment.pool);
}

static void adopt_if_confirmed(struct plan *plan, bool emulated, struct migrate_result *result)
{
	free(result->plan_summary);
	result->plan_summary = plan_describe_outcome(plan, emulated);
	if (!plan_is_confirmed(plan) || emulated)
		return;
	result->plan = *plan;
	*plan = (struct plan){ 0 };
}

struct error *plan_search_confirm(struct migration *migration, const struct scenario *scenario,
				  struct migrate_result *result)
{
	const struct top_pages *top_pages = &migration->top_pages;
	CLEANUP(state_deinit) struct search_state state;
	CLEANUP(plan_deinit)
	struct plan plan = { xstrdup(scenario->pool->name),
			     .rest = scenario->rest ? xstrdup(scenario->rest->name) : NULL };

	state_init(&state, migration, &migration->set.scenarios.at[scenario->baseline],
		   &top_pages->profile->method);
	plan_add_pages(&plan, top_pages->profile, top_pages->pages.at, scenario->pages);

	struct error *error =
		launcher_start(&state.launcher, &state.plain, NULL, &(double){ 0 }) ?:
			confirm(&state, &plan,
				(struct treatment){ NULL, scenario->pool, scenario->rest,
						    scenario_set_load(&migration->set, scenario) },
				result);

	result->method.trials += (int64_t)state.launcher.launches;
	if (!error) {
		adopt_if_confirmed(&plan, false, result);
		return NULL;
	}
	free(result->plan_summary);
	result->plan_summary = xasprintf(
		"There is no plan, since the gain could not be confirmed: %s.", error->message);
	if (error->cause == CAUSE_INTERRUPTED)
		return error;
	error_free(error);
	return NULL;
}

static struct treatment treatment_of(const struct search_state *state,
				     const struct candidate_plan *candidate)
{
	return (struct treatment){ &candidate->plan, candidate->pool, candidate->rest,
				   state->plain.load };
}

/* Sets *@best to the candidate with the highest speedup, or to NULL if none has any objects. */
static struct error *screen(struct search_state *state, struct migrate_result *result,
			    struct candidate_plan **best)
{
	size_t usable = 0;

	vec_each(candidate, &state->candidates)
		usable += candidate->plan.objects.count > 0;
	vec_each(candidate, &state->candidates) {
		CLEANUP(paired_times_deinit) struct paired_times times = { 0 };
		struct treatment treatment = treatment_of(state, candidate);

		if (!candidate->plan.objects.count)
			continue;
		if (usable > 1)
			TRY(compare(state, &treatment, candidate->plan.pool,
				    launcher_plan_pairs(&state->launcher, SCREENING_NS,
							MIN_SCREENING_PAIRS, MAX_PAIRS),
				    &times, &result->head));
		if (times.first.count)
			candidate->plan.speedup = paired_times_ratio(&times);
		if (!*best || candidate->plan.speedup.value > (*best)->plan.speedup.value)
			*best = candidate;
	}
	return NULL;
}

/* Starts the launches, and chooses the objects of the candidate for huge pages, if there is one. */
static struct error *survey_objects(struct search_state *state, struct migrate_result *result,
				    double *plain_ns)
{
	CLEANUP(plan_deinit)
	struct plan survey = {
		.budget_bytes =
			(int64_t)(state->migration->spec.budget_bytes ?:
					  memory_amount(MEMORY_ALL_NODES).available_bytes / 4)
	};
	struct candidate_plan *huge = NULL;

	vec_each(candidate, &state->candidates)
		huge = candidate->pool && candidate->pool->huge_page_bytes ? candidate : huge;
	survey.huge_page_bytes = huge ? (int64_t)huge->pool->huge_page_bytes : 0;
	TRY(launcher_start(&state->launcher, &state->plain, huge ? &survey : NULL, plain_ns));
	if (!huge)
		return NULL;
	TRY(huge_objects_choose(&state->launcher, &state->plain, &survey, &result->gains,
				&huge->plan));
	if (!result->gains.count && state->launcher.live_promoter.has_huge_pages)
		huge->obstacle = xstrdup("the process's large objects get huge pages already");
	else if (!result->gains.count)
		huge->obstacle = xasprintf("no object of the program can hold a huge page of %s",
					   text_size((double)survey.huge_page_bytes).text);
	else if (!huge->plan.objects.count)
		huge->obstacle = xasprintf("no object that gains fits into the --budget of %s",
					   text_size((double)survey.budget_bytes).text);
	return NULL;
}

/* Adds the launches of the confirmation as scenarios, or without any, the first launch. */
static void add_points(struct search_state *state, const struct candidate_plan *best,
		       double plain_ns, struct migrate_result *result)
{
	const struct scenario *baseline =
		&state->migration->set.scenarios.at[state->migration->set.scenarios.count - 1];
	struct scenario scenario = { .interfered = baseline->interfered,
				     .stress_bytes = baseline->stress_bytes,
				     .times = { &plain_ns, .count = 1 } };

	if (state->times.first.count)
		scenario.times = state->times.first;
	vec_append(&result->scenarios, scenario_to_record(&state->migration->set, &scenario));
	if (!best || !state->times.first.count)
		return;
	scenario.pages = plan_bytes(&best->plan) / page_bytes();
	scenario.pool = best->pool;
	scenario.rest = best->rest;
	scenario.times = state->times.second;

	struct scenario_record record = scenario_to_record(&state->migration->set, &scenario);
	struct estimate speedup = best->plan.speedup;

	record.objects = (int64_t)best->plan.objects.count;
	record.change = (struct estimate){ 1 / speedup.value - 1, 1 / speedup.high - 1,
					   1 / speedup.low - 1 };
	record.significant = plan_is_confirmed(&best->plan) || record.change.low > PLAN_MIN_GAIN;
	vec_append(&result->scenarios, record);
}

static void conclude(struct search_state *state, struct candidate_plan *best, double plain_ns,
		     struct migrate_result *result)
{
	struct migration *migration = state->migration;
	bool emulated = migration->experiment->emulated;

	add_points(state, best, plain_ns, result);
	vec_each(candidate, &state->candidates)
		vec_push(&result->candidates, xstrdup(candidate->plan.pool),
			 candidate->plan.rest ? xstrdup(candidate->plan.rest) : NULL,
			 candidate->plan.speedup,
			 candidate->obstacle ? text_utf8(candidate->obstacle) : NULL);
	migrate_describe_method(migration,
				&(struct sampler){ .trials = state->launcher.launches,
						   .out_of_time = !result->head.complete &&
								  !signals_interrupted() },
				result);
	text_replace(&result->method.pool,
		     migration->spec.is_automatic ? "auto" : migration->experiment->pool->name);
	result->budget_bytes = (int64_t)migration->spec.budget_bytes;
	if (best && best->plan.pairs)
		adopt_if_confirmed(&best->plan, emulated, result);
	else if (!result->head.complete)
		result->plan_summary =
			xstrdup("There is no plan, since the measurement was cut short.");
	else if (state->candidates.count == 1)
		result->plan_summary =
			xasprintf("There is no plan: %s.", result->candidates.at->obstacle);
	else
		result->plan_summary =
			xstrdup("Nothing helps: no pool that could be tried suits the program.");
	result->summary = xstrdup(result->plan_summary);
	result->verdict =
		xstrdup(emulated || (!result->head.complete && !result->plan.pool) ? "unknown" :
			best ? migrate_verdict_name(&result->scenarios.at[1]) :
			       "no_change");
}

struct error *plan_search_run(struct migration *migration, const struct profile *profile,
			      struct migrate_result *result)
{
	CLEANUP(result_deinit) struct profile own = EMPTY_PROFILE;
	CLEANUP(state_deinit) struct search_state state = { 0 };
	struct candidate_plan *best = NULL;
	double plain_ns = 0;

	/* This refuses a program that cannot be started again, before any profile is measured. */
	if (migration->experiment->session.original.tracee.is_real)
		return session_use_plain_launches(&migration->experiment->session);
	TRY(migrate_list_scenarios(migration, NULL));
	state_init(&state, migration,
		   &migration->set.scenarios.at[migration->set.scenarios.count - 1],
		   profile ? &profile->method : &own.method);
	TRY(candidate_plans_list(migration, profile, &own, &state.candidates));
	result->head.complete = true;

	struct error *error =
		survey_objects(&state, result, &plain_ns) ?: screen(&state, result, &best);

	if (!error && best)
		error = confirm(&state, &best->plan, treatment_of(&state, best), result);
	if (!state.launcher.launches)
		return error;
	live_promoter_undo(&state.launcher.live_promoter);
	/* That limit on the pages to flush has no bearing on a placement. */
	warning_remove(&result->head.warnings, "unmeasured_pages");
	result->head.complete &= !error;
	if (error && best)
		best->plan.pairs = 0;
	conclude(&state, best, plain_ns, result);
	if (!error || error->cause != CAUSE_TIME_LIMIT)
		return error;
	error_free(error);
	return NULL;
}
