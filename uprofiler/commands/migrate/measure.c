#include "commands/migrate/measure.h"

#include <math.h>
#include <sys/param.h>

#include "arch/flush_check.h"
#include "backend/move.h"
#include "commands/migrate/verdict.h"
#include "experiment/profile_match.h"
#include "pool/color_conflict.h"

/* Bounds on the trials per scenario. A worst case needs more trials than a typical time does. */
#define MIN_ROUNDS 20
#define MAX_ROUNDS 300

struct error *migrate_init(struct migration *migration, struct experiment *experiment,
			   const struct migrate_spec *spec)
{
	migration->spec = *spec;
	migration->experiment = experiment;
	if (spec->sweep == SWEEP_COLORS &&
	    (!experiment->pool->colors.total || experiment->pool->persistent))
		return error_new(STATUS_USAGE, "give it as a list, as in --pool colors:0-11/16",
				 "--sweep-colors cannot take single colors from the pool %s",
				 experiment->pool->name);
	if (spec->interfere_pool)
		TRY(pool_open(spec->interfere_pool, &migration->interfere_pool));
	return spec->interfere ?
		       stress_init(&migration->stress, &experiment->session.target.scheduling.cpus,
				   &spec->stress) :
		       NULL;
}

void migrate_deinit(struct migration *migration)
{
	stress_deinit(&migration->stress);
	plan_deinit(&migration->plan);
	top_pages_deinit(&migration->top_pages);
	pool_close(&migration->interfere_pool);
}

struct interference {
	struct stress *stress;
	struct stress_load load;
};

/*
 * Starts the stressors. This happens after the pages are moved, so that the stressors have run
 * equally long at the call, however many pages that were.
 */
static void start_stressors(void *context)
{
	struct interference *interference = context;

	stress_start(interference->stress, &interference->load);
}

static struct error *migrate_trial(void *context, uint32_t index, struct outcome *outcome)
{
	struct migration *migration = context;
	struct scenario *scenario = &migration->plan.scenarios.at[index];
	struct interference interference = { &migration->stress,
					     plan_load(&migration->plan, scenario) };
	struct selection selection = { migration->top_pages.indices,
				       scenario->pages,
				       .pool = scenario->pool,
				       .rest = scenario->rest,
				       .before_call =
					       scenario->stress_bytes ? start_stressors : NULL,
				       .context = &interference };
	struct error *error = experiment_trial(migration->experiment, &selection, outcome);
	size_t unmoved = move_placer(migration->experiment->backend)->missed;

	if (scenario->stress_bytes)
		stress_stop(&migration->stress);
	for (size_t i = 0; i < scenario->pages; i++)
		unmoved += selection.pages[i] == MATCH_NONE;
	if (!error)
		scenario->unmoved_pages = MAX(scenario->unmoved_pages, unmoved);
	return error;
}

static char *name_of(const struct pool *pool)
{
	return pool ? xstrdup(pool->name) : NULL;
}

static struct scenario_record make_record(const struct plan *plan, const struct scenario *scenario)
{
	const struct scenario *baseline = &plan->scenarios.at[scenario->baseline];
	const struct pool *pool = scenario->pool ?: scenario->stressor_memory.pool;
	struct scenario_record record = {
		.pages = (int64_t)(scenario->pool ? scenario->pages :
						    scenario->moved_bytes / page_bytes() *
							    plan->spec.stress.cores),
		.pool = name_of(pool) ?: xstrdup("default"),
		.interfered = scenario->stress_bytes,
		.runtime_ns = series_mean(&scenario->times),
		.max_ns = series_worst(&scenario->times),
		.change = { NAN, NAN, NAN },
		.moved = pool ? xstrdup(scenario->pool ? "target" : "stressors") : NULL,
		.rest = name_of(scenario->rest),
		.interfere_pool = name_of(scenario->stressor_memory.pool),
		.stressor_bytes = (int64_t)scenario->stress_bytes,
		.colors = pool ? colors_count(&pool->colors) : 0,
		.unmoved_pages = (int64_t)scenario->unmoved_pages,
		.samples = (int64_t)scenario->times.count,
	};

	if (baseline != scenario) {
		struct comparison comparison = series_compare(&scenario->times, &baseline->times,
							      plan->scenarios.count - 1);

		record.change = comparison.change;
		record.significant = comparison.significant;
	}
	return record;
}

/*
 * Tests whether the pool's colors partition the cache. Unless they do, warns and sets *@caveat to a
 * sentence that says so.
 */
static struct error *check_colors(const struct migration *migration, struct migrate_result *result,
				  char **caveat)
{
	struct pool *pool = migration->experiment->pool;
	struct color_conflict_check check;

	if (!pool || !pool->colors.total)
		pool = migration->interfere_pool;
	if (!pool || !pool->colors.total)
		return NULL;
	TRY(color_conflict_measure(pool, &check));
	result->color_conflict = xstrdup(color_conflict_names[check.conflict]);
	if (check.conflict == CONFLICT_FULL ||
	    (check.conflict == CONFLICT_UNKNOWN && cache_is_emulated()))
		return NULL;
	*caveat = color_conflict_describe(&check, pool);
	warning_add(&result->head.warnings,
		    check.conflict == CONFLICT_UNKNOWN ? "colors_unproven" : "colors_ineffective",
		    "virtual machines and hashed caches hide colors; \"bbprof pools check\" shows "
		    "the measurements",
		    "%s", *caveat);
	return NULL;
}

static void fill_result(const struct migration *migration, const struct sampler *sampler,
			struct migrate_result *result)
{
	const struct plan *plan = &migration->plan;
	const struct experiment *experiment = migration->experiment;
	sample_list solo AUTO_VEC = { 0 };

	vec_each(ns, &plan->scenarios.at->times)
		vec_push(&solo, *ns, *ns);
	vec_each(scenario, &plan->scenarios) {
		if (scenario->times.count && plan->scenarios.at[scenario->baseline].times.count)
			vec_append(&result->scenarios, make_record(plan, scenario));
	}
	experiment_describe(experiment, sampler, MODE_KEEP, &solo, &result->head, &result->method);
	sampler_warn(sampler, &solo, false, &result->head.warnings);
	text_replace(&result->method.statistic, "mean");
	result->method.baseline_ns = result->scenarios.at->runtime_ns;
	if (plan->spec.sweep != SWEEP_NONE)
		result->sweep = xstrdup(sweep_names[plan->spec.sweep]);
	if (migration->spec.interfere)
		result->stressor_op = xstrdup(access_op_names[plan->spec.stress.op]);
	result->stressors = (int64_t)plan->spec.stress.cores;
	top_pages_warn_unpinned(migration->interfere_pool, &result->head.warnings);
	if (experiment->pool)
		top_pages_warn(&migration->top_pages, experiment->pool, experiment->rest,
			       &result->head.warnings);
	top_pages_list_unmoved(&migration->top_pages, move_placer(experiment->backend),
			       &experiment->session.target.mappings, &experiment->session.footprint,
			       &result->unmoved, &result->head.warnings);
}

static struct error *prepare(struct migration *migration)
{
	struct experiment *experiment = migration->experiment;
	struct plan_spec spec = { migration->top_pages.pages.count,
				  experiment->session.footprint.pages.count,
				  experiment->pool,
				  experiment->rest,
				  migration->interfere_pool,
				  migration->spec.stress,
				  migration->spec.sweep,
				  experiment->spec.exhaustive };

	spec.stress.cores = migration->stress.count;
	if (experiment->pool &&
	    !top_pages_match(&migration->top_pages, &experiment->session.target.mappings,
			     &experiment->session.footprint))
		return error_new(STATUS_FAILED, "check --regions and --call, or profile this input",
				 "the call touches none of the profile's top pages");
	TRY(experiment_change_backend(experiment, &move_ops));
	return plan_init(&migration->plan, &spec);
}

struct error *migrate_measure(struct migration *migration, struct migrate_result *result)
{
	struct plan *plan = &migration->plan;
	AUTO_FREE char *caveat = NULL;

	TRY(check_colors(migration, result, &caveat));
	TRY(prepare(migration));

	CLEANUP(sampler_deinit)
	struct sampler sampler =
		experiment_sampler(migration->experiment, migrate_trial, migration);
	AUTO_FREE uint32_t *subjects = xcalloc(plan->scenarios.count, sizeof(*subjects));
	uint64_t rounds = migration->experiment->spec.samples;

	for (uint32_t i = 0; i < plan->scenarios.count; i++)
		subjects[i] = i;
	sampler.without_controls = true;
	sampler.min_rounds = MIN_ROUNDS;
	sampler.max_rounds = MAX_ROUNDS;

	struct error *error =
		sampler_run(&sampler, "migrate", subjects, plan->scenarios.count, &rounds);

	vec_each(entry, &sampler.log)
		vec_push(&plan->scenarios.at[entry->subject].times, entry->ns);
	if (!plan->scenarios.at->times.count)
		return error;
	result->head.complete = !error && !sampler.out_of_time;
	fill_result(migration, &sampler, result);
	migrate_conclude(result, caveat);
	return error;
}
