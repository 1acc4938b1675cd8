/* The arithmetic of both regulators, against spenders that do their worst. */
#include <math.h>

#include "kprofiler/shared/budget.h"
#include "regulator/count_history.h"
#include "stats/random.h"
#include "support.h"

#define CASES 300
#define PERIODS 400
#define MAX_DEPTH 12

struct setting {
	struct budget budget;
	__s64 window[MAX_DEPTH];
	double amount; /* of a period */
	uint64_t overshoot;
};

static void draw(struct setting *setting, struct random *random, bool window)
{
	struct budget_spec spec = {
		.per_s = 1 + random_below(random, 10ULL << random_below(random, 36)),
		.period_us = (__u32)(10 + random_below(random, 20000)),
		.depth = (__u32)(1 + random_below(random, MAX_DEPTH)),
		.window = window ? setting->window : NULL,
	};

	*setting = (struct setting){ .amount = (double)spec.per_s * spec.period_us / 1e6 };
	setting->overshoot = random_below(random, (uint64_t)(8 * setting->amount) + 2);
	budget_init(&setting->budget, &spec);
}

/* In one period. A greedy one takes all that it may, and any other rests now and then. */
static uint64_t spend(struct setting *setting, struct random *random, bool greedy)
{
	uint64_t allowance = budget_allowance(&setting->budget), spent = 0;

	if (allowance && (greedy || !random_below(random, 4)))
		spent = allowance + random_below(random, setting->overshoot + 1);
	else if (random_below(random, 2))
		spent = random_below(random, allowance / 4 + 1);
	budget_spend(&setting->budget, spent);
	budget_refill(&setting->budget, 1);
	return spent;
}

static void check_windows(bool window)
{
	struct random random = { 1 + window };
	double fullest = 0;

	for (int i = 0; i < CASES; i++) {
		struct setting setting;
		uint64_t sums[PERIODS + 1] = { 0 };

		draw(&setting, &random, window);
		for (int at = 0; at < PERIODS; at++)
			sums[at + 1] = sums[at] + spend(&setting, &random, i % 2);
		for (unsigned int n = 1, depth = setting.budget.spec.depth; n <= PERIODS;
		     n += 1 + n / 8) {
			unsigned int amounts = window ? roundup(n, depth) : n + depth - 1;
			/* An allowance is rounded up. */
			double max = amounts * setting.amount + (double)setting.overshoot + 1;

			for (unsigned int at = 0; at + n <= PERIODS; at++) {
				assert_between(sums[at + n] - sums[at], 0, max);
				fullest = fmax(fullest, (double)(sums[at + n] - sums[at]) / max);
			}
		}
	}
	assert_between(fullest, 0.999, 1);
}

TEST(no_window_of_a_bucket_exceeds_the_stated_bound)
{
	check_windows(false);
}

TEST(no_window_of_a_sliding_window_exceeds_the_stated_bound)
{
	check_windows(true);
}

TEST(a_greedy_entity_gets_its_whole_budget)
{
	struct random random = { 3 };

	for (int i = 0; i < CASES; i++) {
		struct setting setting;
		uint64_t sum = 0;

		draw(&setting, &random, i % 2);
		for (int at = 0; at < PERIODS; at++)
			sum += spend(&setting, &random, true);
		assert_between(sum, (PERIODS - MAX_DEPTH) * setting.amount - 1, INFINITY);
	}
}

TEST(a_debt_takes_as_long_as_it_should_and_a_limit_shortens_that)
{
	for (__u32 debt_us = 0; debt_us <= 5000; debt_us += 5000) {
		struct budget budget;
		int periods = 0;

		budget_init(&budget, &(struct budget_spec){ 100000, 1000, 1, debt_us, NULL });
		assert_int_equal(budget_allowance(&budget), 100);
		budget_spend(&budget, 1050);
		for (; !budget_allowance(&budget); periods++)
			budget_refill(&budget, 1);
		assert_int_equal(periods, debt_us ? 6 : 10);
		assert_int_equal(budget_allowance(&budget), debt_us ? 100 : 50);
	}
}

TEST(missed_periods_count_like_single_ones)
{
	struct random random = { 4 };

	for (int i = 0; i < CASES; i++) {
		struct setting one, all;
		struct random same = random;

		draw(&one, &random, i % 2);
		draw(&all, &same, i % 2);
		for (int turn = 0; turn < 20; turn++) {
			uint64_t spent = random_below(&random, (uint64_t)(100 * one.amount) + 2);
			uint64_t periods = random_below(&random, 120);

			budget_spend(&one.budget, spent);
			budget_spend(&all.budget, spent);
			budget_refill(&all.budget, periods);
			while (periods--)
				budget_refill(&one.budget, 1);
			assert_int_equal(budget_allowance(&all.budget),
					 budget_allowance(&one.budget));
		}
	}
}

TEST(the_largest_amounts_overflow_nothing)
{
	for (int window = 0; window < 2; window++) {
		__s64 slots[2] = { 0 };
		struct budget budget;

		budget_init(&budget, &(struct budget_spec){ BUDGET_MAX_PER_S, BUDGET_MAX_US / 2, 2,
							    0, window ? slots : NULL });
		for (int i = 0; i < 10; i++)
			budget_spend(&budget, UINT64_MAX);
		assert_int_equal(budget_allowance(&budget), 0);
		budget_refill(&budget, UINT64_MAX);
		assert_int_equal(budget_allowance(&budget), BUDGET_MAX_PER_S);
	}
}

TEST(a_counter_may_wrap)
{
	struct random random = { 5 };

	for (int i = 0; i < 10 * CASES; i++) {
		unsigned int bits = (unsigned int[]){ 32, 48, 64 }[i % 3];
		uint64_t mask = UINT64_MAX >> (64 - bits);
		uint64_t before = mask - random_below(&random, 1000);
		uint64_t step = random_below(&random, i % 2 ? 2000 : mask);

		assert_int_equal(budget_delta((before + step) & mask, before, bits), step);
	}
}

/* Two spenders with a fifth each of a global budget. The second sleeps for the first half. */
TEST(unused_bandwidth_is_shared_and_each_keeps_its_own)
{
	struct budget all, own[2];
	uint64_t sums[2][2] = { 0 };

	budget_init(&all, &(struct budget_spec){ 1000000, 1000, 4, 0, NULL });
	for (int i = 0; i < 2; i++)
		budget_init(&own[i], &(struct budget_spec){ 200000, 1000, 4, 0, NULL });
	for (int at = 0; at < 2000; at++) {
		uint64_t spent[2] = { budget_share(&own[0], &all, 2),
				      budget_share(&own[1], &all, 2) };

		spent[1] *= at >= 1000;
		for (int i = 0; i < 2; i++) {
			budget_spend(&own[i], spent[i]);
			budget_spend(&all, spent[i]);
			budget_refill(&own[i], 1);
			sums[at >= 1000][i] += spent[i];
		}
		budget_refill(&all, 1);
	}
	assert_between(sums[0][0], 995000, 1000000);
	assert_between(sums[1][1], 200000, 800000);
	assert_between(sums[1][0] + sums[1][1], 995000, 1005000);
}

TEST(a_new_rate_holds_from_then_on)
{
	for (int window = 0; window < 2; window++) {
		struct setting setting = { 0 };
		uint64_t sum = 0;

		budget_init(&setting.budget,
			    &(struct budget_spec){ 1000000, 1000, 4, 0,
						   window ? setting.window : NULL });
		budget_refill(&setting.budget, 100);
		budget_set_rate(&setting.budget, 10000);
		for (int at = 0; at < 1000; at++)
			sum += spend(&setting, &(struct random){ 0 }, true);
		assert_between(sum, 10000, 10040);
	}
}

TEST(history_finds_the_fullest_window_and_stays_short)
{
	CLEANUP(history_deinit) struct history history = { 0 };
	uint64_t count = 0;

	for (uint64_t us = 100; us <= 60000000; us += 100) {
		count += us > 30000000 && us <= 30050000 ? 3 : 1;
		history_add(&history, us * NS_PER_US, count);
	}
	assert_between(history.worst_per_s, 19900, 20000);
	assert_between(history.timeline.count, 128, 256);
	assert_between(history.timeline.at[history.timeline.count - 1].time_ns, 59e9, 60e9);
}
