/* The sampler and the statistics, against a simulated machine whose true impacts are known. */
#include <math.h>

#include "noise.h"
#include "search/ranking_curve.h"
#include "stats/ranksum.h"
#include "stats/summary.h"
#include "support.h"

#define SUBJECTS 60
#define BASE_NS 1e6

struct machine {
	struct random random;
	double (*impact)(uint32_t subject);
	double clock;
	uint64_t disturb_every;
};

/* Impacts vary by a tenth. */
static struct error *simulate(void *context, uint32_t subject, struct outcome *outcome)
{
	struct machine *machine = context;
	struct random *random = &machine->random;
	double impact = subject == SUBJECT_CONTROL ? 0 : machine->impact(subject);

	outcome->ns = BASE_NS *
		      (noisy_call(random, machine->clock++) + impact * (1 + 0.1 * normal(random)));
	outcome->disturbed =
		machine->disturb_every && !random_below(random, machine->disturb_every);
	if (outcome->disturbed)
		outcome->ns = 1;
	return NULL;
}

static void run(struct machine *machine, uint64_t rounds, enum direction direction,
		struct comparison *comparisons, warning_list *warnings)
{
	struct sampler sampler = { simulate, machine, .random = { random_next(&machine->random) } };
	sample_list samples[SUBJECTS] = { 0 }, controls = { 0 };
	uint32_t subjects[SUBJECTS];

	for (uint32_t i = 0; i < SUBJECTS; i++)
		subjects[i] = i;
	assert_ok(sampler_run(&sampler, "", subjects, SUBJECTS, &rounds));
	sampler_collect(&sampler, samples, &controls);
	compare_subjects(samples, SUBJECTS, &controls, direction, comparisons);
	if (warnings)
		sampler_warn(&sampler, &controls, false, warnings);
	for (size_t i = 0; i < SUBJECTS; i++) {
		assert_int_equal(samples[i].count, rounds);
		vec_free(&samples[i]);
	}
	vec_free(&controls);
	sampler_deinit(&sampler);
}

static double nothing(uint32_t subject)
{
	(void)subject;
	return 0;
}

static double steps(uint32_t subject)
{
	return 0.05 * (subject % 4);
}

static double savings(uint32_t subject)
{
	return subject % 2 ? -0.3 : 0;
}

TEST(pages_that_do_not_matter_are_rarely_significant)
{
	struct machine machine = { { 1 }, .impact = nothing };
	struct comparison comparisons[SUBJECTS];
	int alarms = 0;

	for (int experiment = 0; experiment < 400; experiment++) {
		bool any = false;

		run(&machine, 3 + experiment % 4 * 4, DIRECTION_SLOWER, comparisons, NULL);
		for (size_t i = 0; i < SUBJECTS; i++)
			any |= comparisons[i].significant;
		alarms += any;
	}
	assert_in_range(alarms, 0, 8);
}

TEST(intervals_hold_the_truth_about_95_times_in_100)
{
	const uint64_t rounds[] = { 1, 3, 9, 30 };

	for (size_t r = 0; r < ARRAY_SIZE(rounds); r++) {
		struct machine machine = { { 2 }, .impact = steps };
		struct comparison comparisons[SUBJECTS];
		double held = 0;

		for (int experiment = 0; experiment < 100; experiment++) {
			run(&machine, rounds[r], DIRECTION_SLOWER, comparisons, NULL);
			for (uint32_t i = 0; i < SUBJECTS; i++)
				held += comparisons[i].change.low <= steps(i) &&
					steps(i) <= comparisons[i].change.high;
		}

		assert_between(held / (100 * SUBJECTS), 0.92, 0.99);
	}
}

TEST(time_saved_counts_as_impact_in_keep_mode)
{
	struct machine machine = { { 3 }, .impact = savings };
	struct comparison comparisons[SUBJECTS];

	run(&machine, 9, DIRECTION_FASTER, comparisons, NULL);
	for (uint32_t i = 0; i < SUBJECTS; i++) {
		assert_between(comparisons[i].change.value + savings(i), -0.06, 0.06);
		assert_int_equal(comparisons[i].significant, i % 2);
	}
}

TEST(disturbed_trials_are_repeated_and_many_bring_a_warning)
{
	struct machine machine = { { 4 }, .impact = nothing, .disturb_every = 10 };
	struct comparison comparisons[SUBJECTS];
	warning_list warnings = { 0 };

	run(&machine, 9, DIRECTION_SLOWER, comparisons, &warnings);
	for (size_t i = 0; i < SUBJECTS; i++)
		assert_between(comparisons[i].change.value, -0.05, 0.05);
	assert_int_equal(warnings.count, 0);

	machine.disturb_every = 2;
	run(&machine, 9, DIRECTION_SLOWER, comparisons, &warnings);
	assert_int_equal(warnings.count, 1);
	warning_list_deinit(&warnings);
}

/* 137 pages of 1000 matter alike, so 131 of them bring 95% of the gain. */
static double knee(uint32_t cached)
{
	return cached < 137 ? 3.0 * (137 - cached) / 137 : 0;
}

static uint32_t working_set(double (*impact)(uint32_t), uint64_t seed)
{
	struct machine machine = { { seed }, .impact = impact };
	CLEANUP(sampler_deinit) struct sampler sampler = { simulate, &machine, .random = { seed } };
	CLEANUP(curve_deinit) struct curve curve = { .max_pages = 1000 };

	assert_ok(curve_measure(&curve, &sampler, 20, false));
	assert_in_range(curve.points.count, 21, 45);
	assert_in_range(curve.working_set_pages, curve.working_set_low_pages,
			curve.working_set_high_pages);
	return curve.working_set_pages;
}

TEST(the_working_set_is_found_between_the_grid_points)
{
	int false_gains = 0;

	for (uint64_t seed = 0; seed < 40; seed++) {
		assert_in_range(working_set(knee, seed), 128, 140);
		false_gains += working_set(nothing, seed) != 0;
	}
	assert_in_range(false_gains, 0, 2);
}

TEST(the_rank_sum_test_is_exact_in_the_tail)
{
	CLEANUP(ranksum_deinit) struct ranksum test = { 0 };
	const double controls[] = { 1, 2, 2, 3 };

	/* Of the C(23, 3) = 1771 orders, 1, 1, 2 and 3 have 0, 1, 2 and 3 inversions. */
	assert_between(ranksum_p_value(&test, 3, 20, 0) * 1771, 0.999, 1.001);
	assert_between(ranksum_p_value(&test, 3, 20, 3) * 1771, 6.999, 7.001);
	assert_between(ranksum_p_value(&test, 50, 500, 12500), 0.49, 0.51);
	assert_int_equal(ranksum_inversions(controls, 4, 2, true), 3);
	assert_int_equal(ranksum_inversions(controls, 4, 1.5, false), 1);
}

TEST(a_cost_is_not_taken_from_a_batch_that_waited_for_its_core)
{
	double median = INFINITY;

	assert_false(summary_update_median((double[]){ 2474, 372, 5547 }, 3, &median));
	assert_false(summary_update_median((double[]){ 70, 5000, 3000 }, 3, &median));
	assert_true(median == 2474);
	assert_true(summary_update_median((double[]){ 5400, 72, 73 }, 3, &median));
	assert_true(median == 73);
}

TEST(summaries_have_their_textbook_values)
{
	double values[] = { 1000, 9, 8, 7, 6, 5, 4, 3, 2, -1000 }, curve[] = { 5, 2, 4, 3, 0, 1 };

	assert_between(summary_low_mean(values, 10).value, 3.999, 4.001);
	assert_between(summary_median(values, 10), 5.5, 5.5);
	summary_fit_decreasing(curve, 6);
	assert_memory_equal(curve, ((double[]){ 5, 3, 3, 3, 0.5, 0.5 }), sizeof(curve));
}
