#include "commands/membench/run_setup.h"

#include <sys/param.h>

#include "commands/membench/slice_stats.h"

static void add_cores(core_list *cores, const cpu_set_t *set, int except)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set) && cpu != except)
			vec_append(cores, core_read(CORES_DEVICES, cpu));
	}
}

core_list bench_run_others(const struct bench_run *run, const struct core *core)
{
	const struct bench_run_spec *spec = &run->spec;
	struct cpus cpus = run->cpus;
	core_list cores = { 0 };
	int others[CPU_SETSIZE];

	cpus.target = core->cpu;
	cpus.helper = CPU_ANY;
	if (CPU_COUNT(&spec->stress.cpus)) {
		add_cores(&cores, &spec->stress.cpus, core->cpu);
	} else {
		for (int i = 0, count = cpus_others(&cpus, others); i < count; i++)
			vec_append(&cores, core_read(CORES_DEVICES, others[i]));
	}
	cores.count = MIN(cores.count, spec->stressors ?: SIZE_MAX);
	return cores;
}

/*
 * Chooses one core of each type to observe, avoiding the stressors' cores if possible. It takes the
 * last core of a type, because interrupts tend to go to the first.
 */
static void choose_one_of_each_type(struct bench_run *run)
{
	core_list all AUTO_VEC = { 0 };
	cpu_set_t candidates;

	CPU_OR(&candidates, &run->cpus.inherited, &run->spec.stress.cpus);
	CPU_XOR(&candidates, &candidates, &run->spec.stress.cpus);
	add_cores(&all, CPU_COUNT(&candidates) ? &candidates : &run->cpus.inherited, CPU_ANY);
	for (size_t i = 0; i < all.count; i++) {
		bool last = true;

		for (size_t later = i + 1; later < all.count; later++)
			last &= !cores_are_alike(&all.at[i], &all.at[later]);
		if (last)
			vec_append(&run->observed, all.at[i]);
	}
}

/* Chooses the observed cores, and sets *@workers to the most cores that will run at once. */
static struct error *choose_cores(struct bench_run *run, size_t *workers)
{
	const struct bench_run_spec *spec = &run->spec;
	bool together =
		spec->stressed || spec->kind == BENCH_SUSTAINABLE || spec->kind == BENCH_PORTRAIT;

	TRY(cpus_choose(&run->cpus, CPU_ANY, CPU_ANY));
	TRY(cpus_check_set(&run->cpus, &spec->own.cpus));
	TRY(cpus_check_set(&run->cpus, &spec->stress.cpus));
	add_cores(&run->observed, &spec->own.cpus, CPU_ANY);
	if (!run->observed.count)
		choose_one_of_each_type(run);
	*workers = 1;
	vec_each(core, &run->observed) {
		core_list others AUTO_VEC = bench_run_others(run, core);

		if (spec->stressed && others.count < (spec->stressors ?: 1))
			return cpus_too_few("the stressors", spec->stressors,
					    "beside the observed one", others.count);
		*workers = MAX(*workers, together ? 1 + others.count : 1);
	}
	return NULL;
}

static bool has_pool(const pool_list *pools, const struct pool *wanted)
{
	vec_each(pool, pools) {
		if (*pool == wanted)
			return true;
	}
	return false;
}

/* Adds the pool @name to @pools. A pool is kept open only once, however often it is named. */
static struct error *add_pool(struct bench_run *run, const char *name, pool_list *pools)
{
	CLEANUP(pool_close) struct pool *new = NULL;
	struct pool *found = NULL;

	TRY(pool_open(name, &new));
	vec_each(pool, &run->opened)
		found = strcmp((*pool)->name, new->name) == 0 ? *pool : found;
	if (!found) {
		found = new;
		new = NULL;
		found->maps_huge = !run->spec.small_pages;
		vec_push(&run->opened, found);
	}
	if (!has_pool(pools, found))
		vec_push(pools, found);
	return NULL;
}

static struct error *open_pools(struct bench_run *run)
{
	const struct bench_run_spec *spec = &run->spec;

	vec_each(name, &spec->own.pools)
		TRY(add_pool(run, *name, &run->own_pools));
	if (!spec->own.pools.count)
		TRY(add_pool(run, "default", &run->own_pools));
	vec_each(name, &spec->stress.pools)
		TRY(add_pool(run, *name, &run->stress_pools));
	for (size_t i = 0; spec->stressed && !spec->stress.pools.count && i < run->own_pools.count;
	     i++)
		vec_push(&run->stress_pools, run->own_pools.at[i]);
	return NULL;
}

/*
 * Chooses the default buffer size for @pool: far larger than the caches, or as large as still lets
 * every core's buffer fit. Fails if the sizes that the user gave do not fit.
 */
static struct error *choose_size(struct bench_run *run, const struct pool *pool, size_t workers)
{
	const struct bench_run_spec *spec = &run->spec;
	size_t stressors = has_pool(&run->stress_pools, pool) ? workers - 1 : 0;
	size_t own = !has_pool(&run->own_pools, pool) ? 0 : spec->stressed ? 1 : workers;
	size_t unsized = (spec->own.bytes ? 0 : own) + (spec->stress.bytes ? 0 : stressors);
	uint64_t given =
		own * page_ceil(spec->own.bytes) + stressors * page_ceil(spec->stress.bytes);
	uint64_t capacity = pool_capacity_bytes(pool), bytes = 0;

	if (given + unsized * page_bytes() > capacity)
		return error_new(
			STATUS_USAGE,
			"use a smaller size, or a larger pool; \"bbprof pools\" lists them",
			"the pool %s has room for %s, and %s need%s %s", pool->name,
			text_size((double)capacity).text,
			text_count(own + stressors, "buffer").text, own + stressors == 1 ? "s" : "",
			text_size((double)(given + unsized * page_bytes())).text);
	vec_each(core, &run->observed)
		bytes = MAX(bytes, core_beyond_cache_bytes(core));

	/* Take only half of a pool that is not reserved, since the system uses it too. */
	uint64_t max_bytes = (capacity - given) / MAX(unsized, 1U) / (pool->persistent ? 1 : 2);

	if (max_bytes < bytes)
		bytes = MAX(1ULL << (63 - __builtin_clzll(max_bytes | 1)), page_bytes());
	vec_push(&run->default_bytes, bytes);
	return NULL;
}

struct task_spec bench_run_task(const struct bench_run *run, const struct side_spec *side,
				enum kprofiler_op op, struct pool *pool)
{
	struct task_spec task = { op,
				  side->pattern_given ? side->pattern : access_default_pattern(op),
				  side->caching,
				  pool,
				  side->bytes,
				  .stride_bytes = side->stride_bytes };

	for (size_t i = 0; !task.bytes && i < run->opened.count; i++)
		task.bytes = run->opened.at[i] == pool ? run->default_bytes.at[i] : 0;
	return task;
}

static struct error *check_task(const struct bench_run *run, const struct task_spec *task)
{
	uint64_t unit_bytes = access_unit_bytes(task->op);

	TRY(access_check_op(task->op, run->spec.measurement.vectors));
	if (task->bytes < unit_bytes)
		return error_hint(error_new(STATUS_USAGE, NULL, "a size of %s is below %s",
					    text_count(task->bytes, "byte").text,
					    walk_copies(task->op) ? "the two lines of a copy" :
								    "one cache line"),
				  "give at least %llu bytes", (unsigned long long)unit_bytes);
	if (task->stride_bytes > task->bytes >> walk_copies(task->op))
		return error_new(STATUS_USAGE, "use a smaller stride, or a larger size",
				 "a stride of %s does not fit into %sa buffer of %s",
				 text_size((double)task->stride_bytes).text,
				 walk_copies(task->op) ? "half of " : "",
				 text_size((double)task->bytes).text);
	if (task->caching != CACHING_UNCACHED || run->measurement.engine->maps_uncached)
		return NULL;
	return error_new(
		STATUS_MACHINE,
		"use --engine kernel, as root with the module; or flush each line instead, "
		"with --cache flushed",
		"the user engine cannot make memory uncached");
}

static struct error *check_side(const struct bench_run *run, const struct side_spec *side,
				const pool_list *pools)
{
	vec_each(pool, pools) {
		for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
			struct task_spec task = bench_run_task(run, side, op, *pool);

			if (side->ops >> op & 1)
				TRY(check_task(run, &task));
		}
	}
	return NULL;
}

static unsigned int default_ops(const struct bench_run_spec *spec)
{
	const unsigned int read = 1 << KPROFILER_OP_READ, chase = 1 << KPROFILER_OP_CHASE;
	const unsigned int read_write_modify =
		read | 1 << KPROFILER_OP_WRITE | 1 << KPROFILER_OP_MODIFY;

	switch (spec->kind) {
	case BENCH_PORTRAIT:
		return read_write_modify | 1 << KPROFILER_OP_COPY | 1 << KPROFILER_OP_WRITE_NT |
		       chase;
	case BENCH_SUSTAINABLE:
		return read_write_modify;
	case BENCH_BANDWIDTH:
		return read;
	case BENCH_LADDER:
		return spec->pace_bytes_per_s == BENCH_RUN_PACE_SWEEP ? chase : read;
	default:
		return chase;
	}
}

struct error *bench_run_init(struct bench_run *run, const struct bench_run_spec *given,
			     struct bench_result *result)
{
	struct bench_run_spec *spec = &run->spec;
	size_t workers = 1;

	*spec = *given;
	spec->stressed |= spec->kind == BENCH_LADDER;
	spec->own.ops = spec->own.ops ?: default_ops(spec);
	spec->stress.ops = spec->stress.ops ?: 1 << KPROFILER_OP_WRITE;
	TRY(choose_cores(run, &workers));
	TRY(measurement_init(&run->measurement, &spec->measurement, &run->cpus, result));
	TRY(open_pools(run));
	vec_each(pool, &run->opened)
		TRY(choose_size(run, *pool, workers));
	TRY(check_side(run, &spec->own, &run->own_pools));
	TRY(check_side(run, &spec->stress, &run->stress_pools));

	*result = (struct bench_result){ result->head,
					 xstrdup(bench_kind_names[spec->kind]),
					 xstrdup(run->measurement.engine->name),
					 xstrdup(access_vector_names[spec->measurement.vectors]),
					 xstrdup(SLICE_STATISTIC),
					 .slice_ns = (double)spec->measurement.slice_ns };
	return NULL;
}

void bench_run_deinit(struct bench_run *run)
{
	measurement_deinit(&run->measurement);
	vec_each(pool, &run->opened)
		pool_close(pool);
	vec_free(&run->opened);
	vec_free(&run->own_pools);
	vec_free(&run->stress_pools);
	vec_free(&run->default_bytes);
	vec_free(&run->observed);
}
