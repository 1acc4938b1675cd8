/* Colors, stressors' options, and the judgments of what-if experiments on simulated times. */
#include <math.h>

#include "commands/migrate/huge_objects.h"
#include "commands/migrate/verdict.h"
#include "pool/color_conflict.h"
#include "stats/random.h"
#include "stats/series.h"
#include "stress/pointer_chase.h"
#include "stress/stress.h"
#include "support.h"

TEST(color_lists_survive_formatting)
{
	struct random random = { 3 };

	for (int round = 0; round < 200; round++) {
		struct colors colors = { .total = 1 + random_below(&random, 300) }, parsed;

		for (uint64_t left = 1 + random_below(&random, colors.total); left; left--) {
			uint64_t color = random_below(&random, colors.total);

			colors.bits[color / 64] |= 1ULL << color % 64;
		}

		AUTO_FREE char *text = colors_format(&colors);
		struct colors others = colors_others(&colors), first = colors_first(&colors, 1);

		assert_ok(colors_parse(text + strlen("colors:"), &parsed));
		assert_memory_equal(parsed.bits, colors.bits, sizeof(colors.bits));
		assert_int_equal(colors_count(&colors) + colors_count(&others), parsed.total);
		assert_true(colors_have(&first, colors_next(&colors, colors.total - 1)));
	}
	for (const char *const *bad =
		     (const char *[]){ "/4", "4/4", "2-1/4", "0,/4", "-1/4", "0/x", NULL };
	     *bad; bad++)
		assert_error(colors_parse(*bad, &(struct colors){ 0 }), STATUS_USAGE,
			     "colors:0-3/16");
}

TEST(stressors_are_an_operation_a_size_and_cores)
{
	struct stress_spec spec;

	assert_true(stress_parse("modify:1.5MiBx3", &spec));
	assert_true(spec.op == KPROFILER_OP_MODIFY && spec.bytes == 3 << 19 && spec.cores == 3);
	assert_true(stress_parse("write:1", &spec));
	assert_true(spec.bytes == 1 && !spec.cores);
	for (const char *const *bad =
		     (const char *[]){ "", "x", ":1M", "read:", "read:0", "read:1Mx", "read:1Mx0",
				       "readx2:1M", NULL };
	     *bad; bad++)
		assert_false(stress_parse(*bad, &spec));
}

TEST(a_chain_visits_every_line_of_its_pages)
{
	CLEANUP(buffer_deinit) struct buffer buffer = { 0 };
	uint64_t lines = 2 * page_bytes() / KPROFILER_LINE_BYTES, steps = 0;

	assert_ok(buffer_init(&buffer, 6 * page_bytes()));
	pointer_chase_link(&(struct pointer_chase){ buffer.start, 2, 3 });
	for (char *at = buffer.start; !steps++ || at != buffer.start; at = *(char **)at)
		assert_int_equal((at - buffer.start) / page_bytes() % 3, 0);
	assert_int_equal(steps - 1, lines);
}

TEST(colors_are_judged_by_how_near_to_memory_they_push_a_load)
{
	const struct color_conflict_check cases[] = {
		{ CONFLICT_FULL, .confined_ns = 150, .spread_ns = 17, .memory_ns = 160 },
		{ CONFLICT_PARTIAL, .confined_ns = 20, .spread_ns = 5, .memory_ns = 90 },
		{ CONFLICT_NONE, .confined_ns = 15, .spread_ns = 14, .memory_ns = 97 },
		{ CONFLICT_UNKNOWN, .confined_ns = 116, .spread_ns = 84, .memory_ns = 122 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct color_conflict_check check = cases[i];

		color_conflict_classify(&check);
		assert_int_equal(check.conflict, cases[i].conflict);
	}
}

static struct error *refuse_to_map(struct pool *pool, uint64_t bytes, UNUSED struct buffer *buffer)
{
	return pool_too_small(pool, 87, bytes / page_bytes());
}

TEST(a_pool_that_cannot_supply_the_check_leaves_its_colors_unknown)
{
	struct pool pool = { .ops = &(struct pool_ops){ .map = refuse_to_map },
			     .name = "mine",
			     .persistent = true,
			     .free_pages = 1 << 30 };
	struct color_conflict_check check;

	assert_ok(colors_parse("1/16", &pool.colors));
	assert_ok(color_conflict_measure(&pool, &check));
	assert_int_equal(check.conflict, CONFLICT_UNKNOWN);
	assert_non_null(check.unknown_reason);
}

static series simulate(struct random *random, double ns)
{
	series times = { 0 };

	for (int i = 0; i < 40; i++)
		vec_push(
			&times,
			ns * (1 - 0.05 * log((1.0 + (double)random_below(random, 1000000)) / 1e6)));
	return times;
}

TEST(intervals_cover_and_only_real_changes_are_significant)
{
	int means = 0, worsts = 0, false_alarms = 0, found = 0;
	struct random random = { 4 };

	for (int round = 0; round < 400; round++) {
		series a AUTO_VEC = simulate(&random, 1000), b AUTO_VEC = simulate(&random, 1000);
		series faster AUTO_VEC = simulate(&random, 900);
		struct estimate mean = series_mean(&a), worst = series_worst(&a);
		double again = series_worst(&b).value;

		means += mean.low <= 1050 && mean.high >= 1050;
		worsts += worst.low <= again && worst.high >= again;
		false_alarms += series_compare(&a, &b, 1).significant;
		found += series_compare(&faster, &a, 1).significant;
	}
	assert_in_range(means, 360, 396);
	assert_in_range(worsts, 372, 400);
	assert_in_range(false_alarms, 0, 6);
	assert_in_range(found, 396, 400);
}

static void add_point(struct migrate_result *result, int64_t pages, int64_t stressor_bytes,
		      double change)
{
	vec_push(&result->scenarios, pages, xstrdup("mine"), stressor_bytes > 0,
		 .runtime_ns = { 1000 * (1 + change), NAN, NAN }, .max_ns = { 2000, NAN, NAN },
		 .change = { change, change - 0.01, change + 0.01 },
		 .significant = fabs(change) > 0.01, .moved = pages ? xstrdup("target") : NULL,
		 .stressor_bytes = stressor_bytes, .samples = 20);
}

TEST(the_verdict_names_the_smallest_placement_that_brings_the_gain)
{
	const struct {
		double changes[3];
		const char *verdict, *words;
	} cases[] = {
		{ { -0.1, -0.29, -0.3 },
		  "helped",
		  "top 2 pages in mine, the call takes 29.0% less time (28.0 to 30.0)" },
		{ { 0, 0.1, 0.2 }, "hurt", "top 3 pages in mine, the call takes 20.0% longer" },
		{ { 0, -0.005, 0.001 }, "no_change", "no clear difference" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(result_deinit)
		struct migrate_result result = { .head.kind = &migrate_kind };

		add_point(&result, 0, 0, 0);
		add_point(&result, 0, 4096, 0.5);
		for (int pages = 1; pages <= 3; pages++) {
			add_point(&result, pages, 0, -0.9);
			add_point(&result, pages, 4096, cases[i].changes[pages - 1]);
		}
		migrate_conclude(&result, "the colors do not conflict");
		assert_string_equal(result.verdict, cases[i].verdict);
		assert_contains(result.summary,
				"Beside the stressors, the call takes 50.0% longer");
		assert_contains(result.summary, cases[i].words);
		assert_contains(result.summary, ". The colors do not conflict.");
	}
}

TEST(a_sweep_of_sizes_names_the_worst)
{
	CLEANUP(result_deinit)
	struct migrate_result result = { .head.kind = &migrate_kind, .sweep = xstrdup("size") };

	add_point(&result, 0, 0, 0);
	add_point(&result, 0, 1 << 18, 0.2);
	add_point(&result, 0, 1 << 19, 0.7);
	add_point(&result, 0, 1 << 20, 0.4);
	migrate_conclude(&result, NULL);
	assert_string_equal(
		result.summary,
		"Stressors of 512 KiB hurt most: the call takes 70.0% longer (69.0 to 71.0).");
}

/* Returns which of an index, a stream and a small table are chosen, as three digits. */
static char *chosen_of(double index, double stream, double table, uint64_t budget_mib)
{
	struct gain_record records[] = {
		{ .bytes = 64 << 20, .speedup = { index, index - 0.02, index + 0.02 } },
		{ .bytes = 128 << 20, .speedup = { stream, stream - 0.02, stream + 0.02 } },
		{ .bytes = 4 << 20, .speedup = { table, table - 0.02, table + 0.02 } },
	};

	huge_objects_select(&(gain_list){ records, .count = 3 }, budget_mib << 20);
	return formatted("%d%d%d", records[0].chosen, records[1].chosen, records[2].chosen);
}

TEST(only_objects_that_pay_get_huge_pages)
{
	assert_string_equal(chosen_of(1.2, 1.015, 1, 1000), "100");
	assert_string_equal(chosen_of(1.5, 1.03, 1, 1000), "100");
	assert_string_equal(chosen_of(1.2, 1.2, 1.05, 1000), "111");
	assert_string_equal(chosen_of(1.2, 1.2, 1.05, 100), "101");
	assert_string_equal(chosen_of(1.015, 1.015, 0.99, 1000), "110");
	assert_string_equal(chosen_of(0.99, 1, 0.98, 1000), "010");
	assert_string_equal(chosen_of(1.2, 1.2, 1.2, 1), "000");
}
