#include "commands/migrate/scenarios.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

/* Limits the steps of a sweep without --exhaustive, since each step adds scenarios to time. */
#define MAX_STEPS 16U
/* A sweep of colors has fewer steps, because each maps its own memory for the stressors. */
#define MAX_COLOR_STEPS 8U
/* The smallest size for --sweep-size, and the largest if the cache's size is unknown. */
#define MIN_SWEPT_BYTES (32U << 10)
#define DEFAULT_SWEPT_BYTES (8U << 20)

typedef VEC(uint64_t) step_list;

/* Returns evenly spaced steps up to @max if the set makes this @sweep, and else only @max. */
static step_list steps_for(const struct scenario_set *set, enum sweep sweep, uint64_t max)
{
	uint64_t steps = sweep == SWEEP_COLORS ? MAX_COLOR_STEPS : MAX_STEPS;
	step_list list = { 0 };

	if (set->spec.sweep != sweep)
		steps = 1;
	else if (set->spec.exhaustive || max <= MAX_STEPS)
		steps = max;
	for (uint64_t step = 1; step <= steps; step++)
		vec_push(&list, howmany(step * max, steps));
	return list;
}

/* Lists the stressors' sizes: a geometric series for --sweep-size, and otherwise one size. */
static void choose_sizes(struct scenario_set *set)
{
	uint64_t max = set->spec.stress.bytes		     ?:
			       2 * colors_last_cache().bytes ?:
							       DEFAULT_SWEPT_BYTES;
	double octaves = set->spec.sweep == SWEEP_SIZE ? log2((double)max / MIN_SWEPT_BYTES) : 0;
	int per_octave = set->spec.exhaustive ? 4 : octaves <= MAX_STEPS / 2.0 ? 2 : 1;

	for (int step = (int)(fmax(octaves, 0) * per_octave); step >= 0; step--) {
		uint64_t bytes =
			page_ceil((uint64_t)((double)max / exp2((double)step / per_octave)));

		if (!set->sizes.count || bytes > set->sizes.at[set->sizes.count - 1])
			vec_push(&set->sizes, bytes);
	}
	set->spec.stress.bytes = page_ceil(max);
}

static struct error *map_stressor_memory(struct scenario_set *set, struct pool *pool,
					 struct stressor_memory *stressor_memory)
{
	*stressor_memory = (struct stressor_memory){ .pool = pool };

	struct error *error = pool->ops->map(pool, set->spec.stress.bytes * set->spec.stress.cores,
					     &stressor_memory->buffer);

	vec_append(&set->buffers, stressor_memory->buffer);
	return error && error->status == STATUS_USAGE ?
		       error_hint(error, "give the stressors a smaller size, or a larger pool") :
		       error;
}

/* Opens a pool of @colors like @model, or without a model the default pool. The set owns it. */
static struct error *open_pool(struct scenario_set *set, const struct pool *model,
			       const struct colors *colors, struct pool **pool)
{
	*pool = NULL;

	struct error *error =
		model ? pool_open_like(model, colors, pool) : pool_open("default", pool);

	vec_append(&set->pools, *pool);
	return error;
}

/*
 * Gives the stressors memory of the colors that @pool lacks, unless they have a pool already.
 * Colors are private only if the stressors keep out of them, as an exclusive pool would force them
 * to.
 */
static struct error *separate_stressors(struct scenario_set *set, const struct pool *pool,
					struct stressor_memory *stressor_memory)
{
	struct colors others = colors_others(&pool->colors);
	struct pool *outside;

	if (!set->spec.stress.cores || stressor_memory->pool || pool->exclusive ||
	    !colors_count(&others))
		return NULL;
	TRY(open_pool(set, pool, &others, &outside));
	return map_stressor_memory(set, outside, stressor_memory);
}

/* Adds a copy of @scenario for each stressor size. Scenario 1 + i is the baseline for size i. */
static void add_interfered(struct scenario_set *set, struct scenario scenario, uint64_t moved_bytes)
{
	for (size_t i = 0; i < set->sizes.count; i++) {
		scenario.interfered = true;
		scenario.stress_bytes = set->sizes.at[i];
		scenario.moved_bytes =
			scenario.stressor_memory.pool ? MIN(moved_bytes, scenario.stress_bytes) : 0;
		scenario.baseline = 1 + i;
		vec_append(&set->scenarios, scenario);
	}
}

/* Adds the scenarios that move only the stressors' pages. */
static void add_stressor_moves(struct scenario_set *set, struct stressor_memory stressor_memory)
{
	step_list steps AUTO_VEC =
		steps_for(set, SWEEP_PAGES, set->spec.stress.bytes / page_bytes());

	vec_each(pages, &steps)
		add_interfered(set, (struct scenario){ .stressor_memory = stressor_memory },
			       *pages * page_bytes());
}

/* Adds the scenarios with the top @pages in @pool: alone, and beside each size of stressor. */
static void add_placement(struct scenario_set *set, size_t pages, struct pool *pool,
			  struct stressor_memory stressor_memory)
{
	struct scenario scenario = { pages, pool, .rest = set->spec.rest };

	vec_append(&set->scenarios, scenario);
	scenario.stressor_memory = stressor_memory;
	add_interfered(set, scenario, UINT64_MAX);
}

static struct error *add_pool(struct scenario_set *set, struct pool *pool,
			      struct stressor_memory stressor_memory)
{
	step_list steps AUTO_VEC = steps_for(set, SWEEP_PAGES, set->spec.pages);

	TRY(separate_stressors(set, pool, &stressor_memory));
	vec_each(pages, &steps)
		add_placement(set, *pages, pool, stressor_memory);
	TRY(pool->ops->reserve(pool, set->spec.pages));
	pool_reset_allocator(pool, set->spec.footprint_pages);
	return NULL;
}

static struct error *add_target_moves(struct scenario_set *set,
				      struct stressor_memory stressor_memory)
{
	const struct scenario_spec *spec = &set->spec;

	if (spec->rest) {
		TRY(spec->rest->ops->reserve(spec->rest, spec->footprint_pages));
		add_placement(set, 0, spec->pool, stressor_memory);
	}
	if (spec->sweep != SWEEP_COLORS)
		return add_pool(set, spec->pool, stressor_memory);

	step_list steps AUTO_VEC = steps_for(set, SWEEP_COLORS, colors_count(&spec->pool->colors));

	vec_each(count, &steps) {
		struct colors colors = colors_first(&spec->pool->colors, *count);
		struct pool *pool;

		TRY(open_pool(set, spec->pool, &colors, &pool));
		TRY(add_pool(set, pool, stressor_memory));
	}
	return NULL;
}

struct error *scenario_set_init(struct scenario_set *set, const struct scenario_spec *spec)
{
	struct stressor_memory stressor_memory = { 0 };

	set->spec = *spec;
	vec_push(&set->scenarios, 0);
	if (spec->stress.cores) {
		struct stressor_memory ordinary;
		struct pool *memory;

		choose_sizes(set);
		TRY(open_pool(set, NULL, NULL, &memory));
		TRY(map_stressor_memory(set, memory, &ordinary));
		set->default_buffer = ordinary.buffer;
	} else if (spec->has_neighbor) {
		vec_push(&set->sizes, 0);
	}
	vec_each(bytes, &set->sizes)
		vec_push(&set->scenarios, .interfered = true, .stress_bytes = *bytes);
	if (spec->interfere_pool) {
		TRY(map_stressor_memory(set, spec->interfere_pool, &stressor_memory));
		pool_reset_allocator(spec->interfere_pool, spec->footprint_pages);
		if (!spec->pool || spec->sweep != SWEEP_PAGES)
			add_stressor_moves(set, stressor_memory);
	}
	return spec->pool ? add_target_moves(set, stressor_memory) : NULL;
}

void scenario_set_deinit(struct scenario_set *set)
{
	vec_each(scenario, &set->scenarios)
		vec_free(&scenario->times);
	vec_each(buffer, &set->buffers)
		buffer_deinit(buffer);
	vec_each(pool, &set->pools)
		pool_close(pool);
	vec_free(&set->scenarios);
	vec_free(&set->sizes);
	vec_free(&set->buffers);
	vec_free(&set->pools);
}

struct stress_load scenario_set_load(const struct scenario_set *set,
				     const struct scenario *scenario)
{
	uint64_t stride_bytes = set->spec.stress.bytes;

	return (struct stress_load){
		.op = set->spec.stress.op,
		.spans = { { scenario->stressor_memory.buffer.start, scenario->moved_bytes,
			     stride_bytes },
			   { set->default_buffer.start,
			     scenario->stress_bytes - scenario->moved_bytes, stride_bytes } },
	};
}

static char *name_of(const struct pool *pool)
{
	return pool ? xstrdup(pool->name) : NULL;
}

struct scenario_record scenario_to_record(const struct scenario_set *set,
					  const struct scenario *scenario)
{
	const struct pool *pool = scenario->pool ?: scenario->stressor_memory.pool;
	series sorted AUTO_VEC = { 0 };

	vec_each(ns, &scenario->times)
		vec_push(&sorted, *ns);

	double median_ns = summary_median(sorted.at, sorted.count);

	return (struct scenario_record){
		.pages = (int64_t)(scenario->pool ? scenario->pages :
						    scenario->moved_bytes / page_bytes() *
							    set->spec.stress.cores),
		.pool = name_of(pool) ?: xstrdup("default"),
		.interfered = scenario->interfered,
		.runtime_ns = series_mean(&scenario->times),
		.max_ns = series_worst(&scenario->times),
		.median_ns = median_ns,
		.p99_ns = summary_quantile(sorted.at, sorted.count, 0.99),
		.change = { NAN, NAN, NAN },
		.moved = pool ? xstrdup(scenario->pool ? "target" : "stressors") : NULL,
		.rest = name_of(scenario->rest),
		.interfere_pool = name_of(scenario->stressor_memory.pool),
		.stressor_bytes = (int64_t)scenario->stress_bytes,
		.colors = pool ? colors_count(&pool->colors) : 0,
		.unmoved_pages = (int64_t)scenario->unmoved_pages,
		.samples = (int64_t)scenario->times.count,
	};
}
