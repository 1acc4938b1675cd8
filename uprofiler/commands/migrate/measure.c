#include "commands/migrate/measure.h"

#include <math.h>
#include <sys/param.h>

#include "arch/flush_check.h"
#include "backend/move.h"
#include "commands/migrate/plan_search.h"
#include "commands/migrate/verdict.h"
#include "experiment/cold_start.h"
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
	return interference_init(&migration->interference, &spec->interference,
				 &experiment->session.target);
}

void migrate_deinit(struct migration *migration)
{
	interference_deinit(&migration->interference);
	scenario_set_deinit(&migration->set);
	top_pages_deinit(&migration->top_pages);
	pool_close(&migration->interfere_pool);
}

static const struct disturbance *disturbance_of(struct migration *migration,
						const struct scenario *scenario)
{
	return scenario->interfered ?
		       interference_for_trial(&migration->interference,
					      scenario_set_load(&migration->set, scenario)) :
		       NULL;
}

static struct error *migrate_trial(void *context, uint32_t index, struct outcome *outcome)
{
	struct migration *migration = context;
	struct scenario *scenario = &migration->set.scenarios.at[index];
	struct selection selection = { migration->top_pages.indices, scenario->pages,
				       .pool = scenario->pool, .rest = scenario->rest,
				       .disturbance = disturbance_of(migration, scenario) };

	TRY(experiment_trial(migration->experiment, &selection, outcome));

	size_t unmoved = move_placer(migration->experiment->backend)->missed;

	for (size_t i = 0; i < scenario->pages; i++)
		unmoved += selection.pages[i] == MATCH_NONE;
	scenario->unmoved_pages = MAX(scenario->unmoved_pages, unmoved);
	return NULL;
}

static struct scenario_record make_record(const struct scenario_set *set,
					  const struct scenario *scenario)
{
	const struct scenario *baseline = &set->scenarios.at[scenario->baseline];
	struct scenario_record record = scenario_to_record(set, scenario);

	if (baseline != scenario) {
		struct comparison comparison = series_compare(&scenario->times, &baseline->times,
							      set->scenarios.count - 1);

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
	/* Colors that were found by timing conflict by their nature. */
	if (!pool || !pool->colors.total || pool->cache.bytes)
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

static void warn_of_neighbor(const struct interference *interference, warning_list *warnings)
{
	if (!interference->neighbor_has_ended)
		return;
	warning_remove(warnings, "time_limit");
	warning_add(warnings, "neighbor_ended", NEIGHBOR_ENDED_HINT,
		    "the neighbor ended before the measurement did");
}

void migrate_describe_method(const struct migration *migration, const struct sampler *sampler,
			     struct migrate_result *result)
{
	const struct interference *interference = &migration->interference;
	double ns = result->scenarios.at->runtime_ns.value;

	experiment_describe(migration->experiment, sampler, MODE_KEEP,
			    &(sample_list){ &(struct sample){ ns, ns }, 1, 1 }, &result->head,
			    &result->method);
	text_replace(&result->method.statistic, "mean");
	result->method.baseline_ns = result->scenarios.at->runtime_ns;
	if (interference->spec.has_stressors)
		result->stressor_op = xstrdup(access_op_names[interference->spec.stress.op]);
	result->stressors = (int64_t)interference->stress.count;
	result->neighbor =
		interference->spec.neighbor ? text_utf8(interference->spec.neighbor) : NULL;
	result->shares_core = interference->spec.shares_core;
	warn_of_neighbor(interference, &result->head.warnings);
}

static void fill_result(const struct migration *migration, const struct sampler *sampler,
			struct migrate_result *result)
{
	const struct scenario_set *set = &migration->set;
	const struct experiment *experiment = migration->experiment;

	vec_each(scenario, &set->scenarios) {
		if (scenario->times.count && set->scenarios.at[scenario->baseline].times.count)
			vec_append(&result->scenarios, make_record(set, scenario));
	}
	migrate_describe_method(migration, sampler, result);
	sampler_warn(sampler, NULL, false, &result->head.warnings);
	if (set->spec.sweep != SWEEP_NONE)
		result->sweep = xstrdup(sweep_names[set->spec.sweep]);
	top_pages_warn_unpinned(migration->interfere_pool, &result->head.warnings);
	if (experiment->pool)
		top_pages_warn(&migration->top_pages, experiment->pool, experiment->rest,
			       &result->head.warnings);
	top_pages_list_unmoved(&migration->top_pages, move_placer(experiment->backend),
			       &experiment->session.target.mappings, &experiment->session.footprint,
			       &result->unmoved, &result->head.warnings);
}

struct error *migrate_list_scenarios(struct migration *migration, struct pool *pool)
{
	const struct experiment *experiment = migration->experiment;
	const struct interference *interference = &migration->interference;
	struct scenario_spec spec = { migration->top_pages.pages.count,
				      experiment->session.footprint.pages.count,
				      pool,
				      experiment->rest,
				      migration->interfere_pool,
				      interference->spec.stress,
				      migration->spec.sweep,
				      experiment->spec.exhaustive,
				      interference->spec.neighbor };

	spec.stress.cores = interference->stress.count;
	return scenario_set_init(&migration->set, &spec);
}

static struct error *prepare(struct migration *migration)
{
	struct experiment *experiment = migration->experiment;

	if (experiment->pool &&
	    !top_pages_match(&migration->top_pages, &experiment->session.target.mappings,
			     &experiment->session.footprint))
		return error_new(STATUS_FAILED, "check --regions and --call, or profile this input",
				 "the call touches none of the profile's top pages");
	TRY(experiment_change_backend(experiment, &move_ops));
	return migrate_list_scenarios(migration, experiment->pool);
}

/* Finds the objects through which the interference slows the call. */
static struct error *find_hurt_objects(struct migration *migration, struct migrate_result *result)
{
	CLEANUP(result_deinit) struct profile profile = EMPTY_PROFILE;
	struct error *error = cold_start_by_disturbance(
		migration->experiment, disturbance_of(migration, &migration->set.scenarios.at[1]),
		&profile);

	result->objects = profile.objects;
	profile.objects = (object_list){ 0 };
	result->head.complete =
		!error && result->objects.count && !migration->interference.neighbor_has_ended;
	if (!error && !result->head.complete)
		warning_add_time_limit(&result->head.warnings);
	warn_of_neighbor(&migration->interference, &result->head.warnings);
	return error;
}

/* Confirms the placement that has helped, if there is one. */
static struct error *make_plan(struct migration *migration, struct migrate_result *result)
{
	const struct scenario_record *record = migrate_chosen_placement(result);

	/* A complete result has a record for each scenario. */
	if (!result->head.complete || strcmp(result->verdict, "helped") != 0 ||
	    strcmp(record->moved, "target") != 0)
		return NULL;
	return plan_search_confirm(
		migration, &migration->set.scenarios.at[record - result->scenarios.at], result);
}

bool migrate_finds_objects(const struct migrate_spec *spec,
			   const struct experiment_spec *experiment)
{
	return !experiment->pool && !spec->is_automatic && !spec->interfere_pool && !spec->sweep &&
	       (!experiment->samples || experiment->samples >= COMPARE_FEW_SAMPLES);
}

struct error *migrate_measure(struct migration *migration, struct migrate_result *result)
{
	struct scenario_set *set = &migration->set;
	AUTO_FREE char *caveat = NULL;

	TRY(check_colors(migration, result, &caveat));
	TRY(prepare(migration));

	CLEANUP(sampler_deinit)
	struct sampler sampler =
		experiment_sampler(migration->experiment, migrate_trial, migration);
	AUTO_FREE uint32_t *subjects = xcalloc(set->scenarios.count, sizeof(*subjects));
	uint64_t rounds = migration->experiment->spec.samples;

	for (uint32_t i = 0; i < set->scenarios.count; i++)
		subjects[i] = i;
	sampler.without_controls = true;
	sampler.min_rounds = MIN_ROUNDS;
	sampler.max_rounds = MAX_ROUNDS;

	struct error *error =
		sampler_run(&sampler, "migrate", subjects, set->scenarios.count, &rounds);

	vec_each(entry, &sampler.log)
		vec_push(&set->scenarios.at[entry->subject].times, entry->ns);
	if (!set->scenarios.at->times.count)
		return error;
	/* Times in colors that have not held mean nothing. */
	if (!error)
		TRY(pool_check(migration->experiment->pool) ?:
							      pool_check(migration->interfere_pool));
	result->head.complete = !error && !sampler.out_of_time;
	fill_result(migration, &sampler, result);
	migrate_conclude(result, caveat);
	result->plan_summary =
		xstrdup("There is no plan, since no placement of the program's pages has helped.");
	TRY(error);
	if (result->head.complete &&
	    migrate_finds_objects(&migration->spec, &migration->experiment->spec))
		return find_hurt_objects(migration, result);
	return make_plan(migration, result);
}
