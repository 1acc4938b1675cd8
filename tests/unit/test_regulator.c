/* When MemPol polls, with a subject whose count the test sets. */
#include "regulator/regulator.h"
#include "support.h"
#include "util/clock.h"

static uint64_t spent;

static struct error *read_spent(struct regulated_entity *entity)
{
	entity->count = spent;
	return NULL;
}

static void ignore_allowance(UNUSED struct regulated_entity *entity, UNUSED uint64_t allowance)
{
}

TEST(a_resumed_subject_is_stopped_within_the_period)
{
	static const struct regulated_entity_ops ops = { read_spent, .allow = ignore_allowance };
	CLEANUP(regulator_deinit)
	struct regulator regulator = { .spec = { NS_PER_S, NS_PER_S, .polls_early = true } };

	vec_push(&regulator.entities, &ops, .per_s = 100);
	assert_ok(regulator_start(&regulator));
	spent = 150;
	assert_ok(regulator_poll(&regulator));
	assert_true(regulator.entities.at->stopped);
	assert_int_equal(regulator.periods, 0);

	/* Nothing runs, so the next poll is at the end of the period. */
	assert_ok(regulator_poll(&regulator));
	assert_false(regulator.entities.at->stopped);

	uint64_t periods = regulator.periods;

	spent = 1000;
	assert_ok(regulator_poll(&regulator));
	assert_true(regulator.entities.at->stopped);
	assert_int_equal(regulator.periods, periods);
}

static uint64_t read_ns;

static struct error *read_slowly(UNUSED struct regulated_entity *entity)
{
	clock_sleep_until(clock_now_ns() + read_ns);
	return NULL;
}

TEST(a_regulator_whose_polls_outgrow_the_period_still_sleeps)
{
	static const struct regulated_entity_ops ops = { .read = read_slowly };
	CLEANUP(regulator_deinit)
	struct regulator regulator = { .spec = { 10 * NS_PER_MS, .burst_ns = 10 * NS_PER_MS } };

	vec_push(&regulator.entities, &ops, .per_s = 100);
	assert_ok(regulator_start(&regulator));
	read_ns = 20 * NS_PER_MS;
	for (int i = 0; i < 2; i++)
		assert_ok(regulator_poll(&regulator));

	uint64_t before_ns = regulator.now_ns;

	assert_ok(regulator_poll(&regulator));
	assert_true(regulator.now_ns - before_ns >= 2 * read_ns);
}
