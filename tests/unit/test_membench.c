/* What membench makes of its slices, on simulated ones, and of the kernel's view of the cores. */
#include <math.h>
#include <sys/stat.h>

#include "commands/membench/cache_levels.h"
#include "commands/membench/measure.h"
#include "commands/membench/slice_stats.h"
#include "noise.h"
#include "support.h"
#include "util/parse.h"

static void write_deep(const char *path, const char *text)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(formatted("%.*s", (int)(slash - path), path), 0777);
	write_text(path, text);
}

static void add_cache(int cpu, int index, int level, const char *type, const char *size)
{
	const char *folder = formatted("system/cpu/cpu%d/cache/index%d", cpu, index);

	write_deep(formatted("%s/level", folder), formatted("%d\n", level));
	write_deep(formatted("%s/type", folder), type);
	write_deep(formatted("%s/size", folder), size);
}

TEST(cores_are_told_apart_by_what_the_kernel_says)
{
	static const char *const types[] = { "Cortex-A55", "Cortex-A76", "part 0x61:0x022",
					     "P-core",	   "E-core",	 "96 MiB cache",
					     "core" };

	write_deep("system/cpu/cpu0/regs/identification/midr_el1", "0x00000000412fd050\n");
	write_deep("system/cpu/cpu1/regs/identification/midr_el1", "0x00000000414fd0b0\n");
	write_deep("system/cpu/cpu2/regs/identification/midr_el1", "0x00000000611f0221\n");
	write_deep("cpu_core/cpus", "3,20-27\n");
	write_deep("cpu_atom/cpus", "4\n");
	add_cache(5, 0, 1, "Data\n", "48K\n");
	add_cache(5, 1, 1, "Instruction\n", "32K\n");
	add_cache(5, 2, 3, "Unified\n", "98304K\n");
	for (int cpu = 0; cpu < (int)ARRAY_SIZE(types); cpu++)
		assert_string_equal(core_read(".", cpu).type.text, types[cpu]);
	assert_int_equal(core_read(".", 5).cache_bytes[0], 48 << 10);
}

TEST(rates_are_decimal)
{
	double rate;

	assert_true(parse_rate("100MB/s", &rate) && rate == 1e8);
	assert_true(parse_rate("1.5G", &rate) && rate == 1.5e9);
	for (const char *const *bad = (const char *[]){ "", "MB/s", "0", "-1M", "1kb/s", "1Mb/s",
							"1e9", "inf", NULL };
	     *bad; bad++)
		assert_false(parse_rate(*bad, &rate));
}

/* Each cache keeps ever less of a buffer that outgrows it, and a fifth of the points are disturbed.
 */
static char *levels_of(const struct core *core, const double *ends, uint64_t max,
		       struct random *random)
{
	static const double level_ns[] = { 1.2, 4, 16, 120 };
	CLEANUP(bench_list_deinit) bench_list points = { 0 }, levels = { 0 };
	char *text = "";

	for (uint64_t bytes = 4096; bytes <= max;
	     bytes += (1ULL << (63 - __builtin_clzll(bytes))) / 4) {
		double ns = level_ns[0];

		for (int i = 0; i < 3; i++)
			ns += (level_ns[i + 1] - level_ns[i]) *
			      (1 - fmin(pow(ends[i] / (double)bytes, 4), 1));
		ns *= 1 + 0.03 * fabs(normal(random)) + (random_below(random, 5) ? 0 : 0.15);
		vec_push(&points, .op = xstrdup("chase"), .size_bytes = (int64_t)bytes,
			 .bandwidth = FIGURE_NONE, .latency.median.value = ns);
	}
	levels_find(points.at, points.count, core, &levels);
	vec_each(level, &levels)
		text = formatted("%s%s:%lld ", text, level->level,
				 (long long)level->size_bytes >> 10);
	return text;
}

TEST(a_listed_cache_without_a_level_is_noticed)
{
	const struct core core = { .cache_bytes = { 48 << 10, 1 << 20, 32 << 20 } };
	const struct bench_record levels[] = { { .level = "memory" },
					       { .level = "L1-L2" },
					       { .level = "L3" } };

	assert_int_equal(levels_missing(levels, 3, &core, 256 << 20), 0);
	assert_int_equal(levels_missing(levels, 2, &core, 256 << 20), 3);
	assert_int_equal(levels_missing(levels, 2, &core, 8 << 20), 0);
}

TEST(levels_end_where_the_curve_says_and_not_where_the_kernel_does)
{
	const struct core core = { .cache_bytes = { 48 << 10, 1 << 20, 32 << 20 } };
	const double listed[] = { 48 << 10, 1 << 20, 32 << 20 },
		     shared[] = { 32 << 10, 512 << 10, 6 << 20 };
	struct random random = { 3 };

	for (int round = 0; round < 30; round++) {
		assert_string_equal(levels_of(&core, listed, 256 << 20, &random),
				    "L1:48 L2:1024 L3:32768 memory:0 ");
		assert_string_equal(levels_of(&core, shared, 256 << 20, &random),
				    "L1:32 L2:512 L3:6144 memory:0 ");
		assert_string_equal(levels_of(&core, listed, 512 << 10, &random), "L1:48 L2:0 ");
	}
	assert_string_equal(
		levels_of(&core, (double[]){ 32 << 20, 32 << 20, 32 << 20 }, 256 << 20, &random),
		"L1-L3:32768 memory:0 ");
	assert_string_equal(levels_of(&(struct core){ 0 }, listed, 16 << 10, &random),
			    "unlisted:0 ");
	assert_string_equal(levels_of(&(struct core){ 0 }, listed, 256 << 20, &random),
			    "unlisted:48 unlisted:1024 unlisted:32768 memory:0 ");
}

TEST(figures_leave_out_disturbed_slices_and_look_to_the_slow_end)
{
	CLEANUP(slice_stats_deinit) struct slice_stats slice_stats;
	struct kprofiler_tally tallies[102];
	struct engine_batch batch = { &(struct engine_worker){ .memory = NULL }, 1, 102,
				      .tallies = tallies };

	for (int i = 0; i < 101; i++)
		tallies[i] = (struct kprofiler_tally){ 100 + i * 37 % 101, .ticks = 500 };
	tallies[101] = (struct kprofiler_tally){ 1, .ticks = 500 };
	batch.disturbed[101] = true;
	slice_stats_init(&slice_stats, 1, 0, 101, 2);
	assert_ok(slice_stats_add(&slice_stats, &batch));

	struct figure rate = slice_stats_bandwidth(&slice_stats, &(bool){ true }, 64);
	struct figure ns = slice_stats_latency(&slice_stats, &(bool){ true });

	assert_float_equal(rate.median.value / 64e6, 150, 0.01);
	assert_float_equal(rate.p95 / 64e6, 105, 0.01);
	assert_float_equal(rate.worst / 64e6, 100, 0.01);
	assert_float_equal(ns.worst, 10, 0.01);
	assert_true(ns.median.low < ns.median.value && ns.median.value < ns.median.high &&
		    ns.median.high < ns.p95);
}

static struct error *map_nothing(UNUSED struct engine_memory *memory)
{
	return NULL;
}

/* Core N takes N + 1 million lines in a slice of one second. */
static struct error *run_simulated(struct engine_batch *batch)
{
	for (size_t i = 0; i < batch->slices * batch->worker_count; i++)
		batch->tallies[i] = (struct kprofiler_tally){
			1000000 * (batch->workers[i % batch->worker_count].spec.cpu + 1),
			.ticks = 1000000000
		};
	return NULL;
}

TEST(mixed_cores_in_lockstep_are_reported_apart_and_together)
{
	const struct core cores[] = { { 0, .type = { "little" } },
				      { 1, .type = { "big" } },
				      { 2, .type = { "big" } } };
	const struct engine engine = { .name = "simulated",
				       .map = map_nothing,
				       .run = run_simulated };
	CLEANUP(result_deinit) struct bench_result result = EMPTY_BENCH_RESULT;
	CLEANUP(pool_close) struct pool *pool = NULL;
	CLEANUP(measurement_deinit) struct measurement measurement = { 0 };
	char *text = "";
	struct cpus cpus = { 0 };

	assert_ok(cpus_choose(&cpus, CPU_ANY, CPU_ANY) ?: pool_open("default", &pool));
	assert_ok(measurement_init(&measurement,
				   &(struct measurement_spec){ "user", .slice_ns = 1000 }, &cpus,
				   &result));
	measurement.engine = &engine;
	measurement.ns_per_tick = 1;

	struct bench_point bench_point = { BENCH_SUSTAINABLE,
					   .core = cores,
					   { KPROFILER_OP_READ, .pool = pool, .bytes = 4096 },
					   .others = cores + 1,
					   .other_count = 2,
					   .lockstep = true,
					   .samples = 300 };

	assert_ok(measurement_run(&measurement, &bench_point, 1));
	bench_point.lockstep = false;
	bench_point.stress = (struct task_spec){ KPROFILER_OP_COPY, .pool = pool, .bytes = 4096 };
	assert_ok(measurement_run(&measurement, &bench_point, 1));
	vec_each(point, &result.points)
		text = formatted("%s%d %s %.0f+%.0f, ", text, (int)point->cores,
				 point->core_type ?: "mixed", point->bandwidth.median.value / 64e6,
				 fmax(point->stressor_bytes_per_s.value / 64e6, 0));
	assert_string_equal(text, "1 little 1+0, 2 big 5+0, 3 mixed 6+0, 1 little 1+10, ");
}
