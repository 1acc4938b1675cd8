/* The regression and the cold search, against a simulated machine whose true costs are known. */
#include "cold_simulation.h"
#include "stats/regression.h"
#include "support.h"

TEST(the_regression_ignores_outliers)
{
	CLEANUP(regression_deinit) struct regression fit = { 0 };
	regression_rows rows AUTO_VEC = { 0 };
	struct random random = { 1 };

	for (int i = 0; i < 400; i++) {
		struct regression_row row = { .value = 0.1 * normal(&random) };

		for (int j = 0; j < 10; j++) {
			row.signs[j] = (int8_t)(random_below(&random, 2) ? 1 : -1);
			row.value += row.signs[j] * j;
		}
		row.value += i % 10 ? 0 : 1000 * normal(&random);
		vec_append(&rows, row);
	}
	regression_fit(&fit, &rows, 10);
	for (int j = 0; j < 10; j++)
		assert_between(regression_coefficient(&fit, j).value, j - 0.03, j + 0.03);
	rows.count = 11;
	regression_fit(&fit, &rows, 10);
	assert_true(isnan(regression_coefficient(&fit, 0).high));
}

TEST(intervals_hold_the_truth_despite_drift_outliers_and_two_speeds)
{
	assert_between(simulation_coverage(100, 120), 0.93, 0.97);
	assert_between(simulation_coverage(100, 1000), 0.93, 0.97);
}

TEST(a_program_with_nothing_to_find_seldom_gets_a_finding)
{
	assert_between(simulation_false_finds(100, 120), 0, 0.05);
	assert_between(simulation_false_finds(100, 1000), 0, 0.05);
}

TEST(an_object_is_split_only_while_the_data_allow_it)
{
	struct simulation simulation = { { 1 }, .scale = 1 };
	size_t single_pages = 0;

	simulation_run(&simulation, 4000, true);
	vec_each(part, &simulation.search.parts) {
		uint32_t object = simulation.search.pages.at[part->first].object;

		single_pages += object == 0 && part->count == 1 && part->significant;
		if (simulated_objects[object].share == 0)
			assert_int_equal(part->count, simulated_objects[object].pages);
	}
	assert_in_range(single_pages, 40, 50);
	cold_search_deinit(&simulation.search);
}

TEST(an_object_costs_what_it_adds_alone_even_if_its_misses_overlap_with_others)
{
	struct simulation simulation = { { 1 }, 1, .overlap = 1 };
	const struct cold_search *search = &simulation.search;

	simulation_run(&simulation, 1000, false);
	assert_between(search->objects.at[3].ns.value / search->warm_ns.value, 0.18, 0.22);
	assert_true(search->sum_ns.low > search->whole_ns.high);
	cold_search_deinit(&simulation.search);
}
