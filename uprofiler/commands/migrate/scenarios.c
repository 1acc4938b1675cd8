#include "commands/migrate/scenarios.h"

#include <math.h>
#include <sys/param.h>

/* Limits the steps of a sweep without --exhaustive, since each step adds scenarios to time. */
#define MAX_STEPS 16U
/* A sweep of colors has fewer steps, because each maps its own memory for the stressors. */
#define MAX_COLOR_STEPS 8U
/* The smallest size for --sweep-size, and the largest if the cache's size is unknown. */
#define MIN_SWEPT_BYTES (32U << 10)
#define DEFAULT_SWEPT_BYTES (8U << 20)

typedef VEC(uint64_t) step_list;

/* Returns evenly spaced steps up to @max if the plan makes this @sweep, and else only @max. */
static step_list steps_for(const struct plan *plan, enum sweep sweep, uint64_t max)
{
	uint64_t steps = sweep == SWEEP_COLORS ? MAX_COLOR_STEPS : MAX_STEPS;
	step_list list = { 0 };

	if (plan->spec.sweep != sweep)
		steps = 1;
	else if (plan->spec.exhaustive || max <= MAX_STEPS)
		steps = max;
	for (uint64_t step = 1; step <= steps; step++)
		vec_push(&list, howmany(step * max, steps));
	return list;
}

/* Lists the stressors' sizes: a geometric series for --sweep-size, and otherwise one size. */
static void choose_sizes(struct plan *plan)
{
	uint64_t max = plan->spec.stress.bytes		     ?:
			       2 * colors_last_cache().bytes ?:
							       DEFAULT_SWEPT_BYTES;
	double octaves = plan->spec.sweep == SWEEP_SIZE ? log2((double)max / MIN_SWEPT_BYTES) : 0;
	int per_octave = plan->spec.exhaustive ? 4 : octaves <= MAX_STEPS / 2.0 ? 2 : 1;

	for (int step = (int)(fmax(octaves, 0) * per_octave); step >= 0; step--) {
		uint64_t bytes =
			page_ceil((uint64_t)((double)max / exp2((double)step / per_octave)));

		if (!plan->sizes.count || bytes > plan->sizes.at[plan->sizes.count - 1])
			vec_push(&plan->sizes, bytes);
	}
	plan->spec.stress.bytes = page_ceil(max);
}

static struct error *map_stressor_memory(struct plan *plan, struct pool *pool,
					 struct stressor_memory *stressor_memory)
{
	*stressor_memory = (struct stressor_memory){ .pool = pool };

	struct error *error = pool->ops->map(
		pool, plan->spec.stress.bytes * plan->spec.stress.cores, &stressor_memory->buffer);

	vec_append(&plan->buffers, stressor_memory->buffer);
	return error && error->status == STATUS_USAGE ?
		       error_hint(error, "give the stressors a smaller size, or a larger pool") :
		       error;
}

/* Opens the pool @name, or if that is NULL, a pool of @colors. The plan owns the pool. */
static struct error *open_pool(struct plan *plan, const char *name, const struct colors *colors,
			       struct pool **pool)
{
	*pool = NULL;

	struct error *error = name ? pool_open(name, pool) : pool_open_colors(colors, pool);

	vec_append(&plan->pools, *pool);
	return error;
}

/*
 * Gives the stressors memory of the colors that @pool lacks, unless they have a pool already.
 * Colors are private only if the stressors keep out of them, as an exclusive pool would force them
 * to.
 */
static struct error *separate_stressors(struct plan *plan, const struct pool *pool,
					struct stressor_memory *stressor_memory)
{
	struct colors others = colors_others(&pool->colors);
	struct pool *outside;

	if (!plan->sizes.count || stressor_memory->pool || pool->exclusive ||
	    !colors_count(&others))
		return NULL;
	TRY(open_pool(plan, NULL, &others, &outside));
	return map_stressor_memory(plan, outside, stressor_memory);
}

/* Adds a copy of @scenario for each stressor size. Scenario 1 + i is the baseline for size i. */
static void add_interfered(struct plan *plan, struct scenario scenario, uint64_t moved_bytes)
{
	for (size_t i = 0; i < plan->sizes.count; i++) {
		scenario.stress_bytes = plan->sizes.at[i];
		scenario.moved_bytes =
			scenario.stressor_memory.pool ? MIN(moved_bytes, scenario.stress_bytes) : 0;
		scenario.baseline = 1 + i;
		vec_append(&plan->scenarios, scenario);
	}
}

/* Adds the scenarios that move only the stressors' pages. */
static void add_stressor_moves(struct plan *plan, struct stressor_memory stressor_memory)
{
	step_list steps AUTO_VEC =
		steps_for(plan, SWEEP_PAGES, plan->spec.stress.bytes / page_bytes());

	vec_each(pages, &steps)
		add_interfered(plan, (struct scenario){ .stressor_memory = stressor_memory },
			       *pages * page_bytes());
}

/* Adds the scenarios with the top @pages in @pool: alone, and beside each size of stressor. */
static void add_placement(struct plan *plan, size_t pages, struct pool *pool,
			  struct stressor_memory stressor_memory)
{
	struct scenario scenario = { pages, pool, .rest = plan->spec.rest };

	vec_append(&plan->scenarios, scenario);
	scenario.stressor_memory = stressor_memory;
	add_interfered(plan, scenario, UINT64_MAX);
}

static struct error *add_pool(struct plan *plan, struct pool *pool,
			      struct stressor_memory stressor_memory)
{
	step_list steps AUTO_VEC = steps_for(plan, SWEEP_PAGES, plan->spec.pages);

	TRY(separate_stressors(plan, pool, &stressor_memory));
	vec_each(pages, &steps)
		add_placement(plan, *pages, pool, stressor_memory);
	TRY(pool->ops->reserve(pool, plan->spec.pages));
	pool_reset_allocator(pool, plan->spec.footprint_pages);
	return NULL;
}

static struct error *add_target_moves(struct plan *plan, struct stressor_memory stressor_memory)
{
	const struct plan_spec *spec = &plan->spec;

	if (spec->rest) {
		TRY(spec->rest->ops->reserve(spec->rest, spec->footprint_pages));
		add_placement(plan, 0, spec->pool, stressor_memory);
	}
	if (spec->sweep != SWEEP_COLORS)
		return add_pool(plan, spec->pool, stressor_memory);

	step_list steps AUTO_VEC = steps_for(plan, SWEEP_COLORS, colors_count(&spec->pool->colors));

	vec_each(count, &steps) {
		struct colors colors = colors_first(&spec->pool->colors, *count);
		struct pool *pool;

		TRY(open_pool(plan, NULL, &colors, &pool));
		TRY(add_pool(plan, pool, stressor_memory));
	}
	return NULL;
}

struct error *plan_init(struct plan *plan, const struct plan_spec *spec)
{
	struct stressor_memory stressor_memory = { 0 };

	plan->spec = *spec;
	vec_push(&plan->scenarios, 0);
	if (spec->stress.cores) {
		struct stressor_memory ordinary;
		struct pool *memory;

		choose_sizes(plan);
		TRY(open_pool(plan, "default", NULL, &memory));
		TRY(map_stressor_memory(plan, memory, &ordinary));
		plan->default_buffer = ordinary.buffer;
		vec_each(bytes, &plan->sizes)
			vec_push(&plan->scenarios, .stress_bytes = *bytes);
	}
	if (spec->interfere_pool) {
		TRY(map_stressor_memory(plan, spec->interfere_pool, &stressor_memory));
		pool_reset_allocator(spec->interfere_pool, spec->footprint_pages);
		if (!spec->pool || spec->sweep != SWEEP_PAGES)
			add_stressor_moves(plan, stressor_memory);
	}
	return spec->pool ? add_target_moves(plan, stressor_memory) : NULL;
}

void plan_deinit(struct plan *plan)
{
	vec_each(scenario, &plan->scenarios)
		vec_free(&scenario->times);
	vec_each(buffer, &plan->buffers)
		buffer_deinit(buffer);
	vec_each(pool, &plan->pools)
		pool_close(pool);
	vec_free(&plan->scenarios);
	vec_free(&plan->sizes);
	vec_free(&plan->buffers);
	vec_free(&plan->pools);
}

struct stress_load plan_load(const struct plan *plan, const struct scenario *scenario)
{
	uint64_t stride_bytes = plan->spec.stress.bytes;

	return (struct stress_load){
		.op = plan->spec.stress.op,
		.spans = { { scenario->stressor_memory.buffer.start, scenario->moved_bytes,
			     stride_bytes },
			   { plan->default_buffer.start,
			     scenario->stress_bytes - scenario->moved_bytes, stride_bytes } },
	};
}
