#include "regulator/regulator.h"

#include <math.h>
#include <sys/param.h>

#include "insn.h"
#include "util/signals.h"

#define COST_TRIALS 5
/* Serving the leash is a system call, which slows the other thread of a core. */
#define RELAXES 16

static __u64 whole_rate(double per_s)
{
	return (__u64)fmin(fmax(round(per_s), 1), BUDGET_MOST_PER_S);
}

static void init_budget(const struct regulator_spec *spec, struct budget *budget, double per_s,
			uint32_t debt_us)
{
	uint32_t depth = (uint32_t)MAX(spec->burst_ns / spec->period_ns, 1U);

	budget_init(budget,
		    &(struct budget_spec){ .per_s = whole_rate(per_s),
					   .period_us = (__u32)(spec->period_ns / NS_PER_US),
					   .depth = depth,
					   .debt_us = debt_us,
					   .window = spec->limiter == LIMITER_WINDOW ?
							     xcalloc(depth, sizeof(__s64)) :
							     NULL });
}

static struct error *read_all(struct regulator *regulator)
{
	vec_each(spender, &regulator->spenders) {
		uint64_t before = spender->count;

		TRY(spender->ops->read(spender));
		spender->grown = budget_delta(spender->count, before, 64);
	}
	regulator->now_ns = clock_now_ns();
	return NULL;
}

static void allow(struct spender *spender, uint64_t allowance)
{
	if (!spender->ops->allow)
		return;
	spender->ops->allow(spender, allowance);
	spender->throttles += !allowance && !spender->stopped;
	spender->stopped = !allowance;
}

static uint64_t allowance_of(struct regulator *regulator, struct spender *spender)
{
	if (!spender->per_s || isinf(spender->per_s))
		return spender->per_s ? SPENDER_NO_LIMIT : 0;
	if (!regulator->spec.global_per_s)
		return budget_allowance(&spender->budget);
	return budget_share(&spender->budget, &regulator->all, (__u32)regulator->spenders.count);
}

static void allow_all(struct regulator *regulator)
{
	vec_each(spender, &regulator->spenders)
		allow(spender, allowance_of(regulator, spender));
}

static struct error *check_cost(struct regulator *regulator)
{
	uint64_t least_ns = UINT64_MAX;

	for (int i = 0; i < COST_TRIALS; i++) {
		uint64_t start_ns = clock_now_ns();

		TRY(read_all(regulator));
		least_ns = MIN(least_ns, regulator->now_ns - start_ns);
	}
	if (2 * least_ns <= regulator->spec.period_ns)
		return NULL;

	struct error *error =
		error_new(STATUS_USAGE, NULL, "a period of %s is too short, since a poll takes %s",
			  text_duration((double)regulator->spec.period_ns).text,
			  text_duration((double)least_ns).text);

	return error_because(CAUSE_TIMEOUT,
			     error_hint(error, "give --period %lluus or more",
					(unsigned long long)howmany(3 * least_ns, NS_PER_US)));
}

struct error *regulator_start(struct regulator *regulator)
{
	const struct regulator_spec *spec = &regulator->spec;

	TRY(check_cost(regulator));
	regulator->start_ns = regulator->now_ns;
	regulator->due_ns = regulator->now_ns + spec->period_ns;
	init_budget(spec, &regulator->all, spec->global_per_s, BUDGET_MOST_US);
	vec_each(spender, &regulator->spenders) {
		init_budget(spec, &spender->budget, spender->per_s, spender->ops->most_debt_us);
		vec_push(&regulator->origins, spender->count_ns ?: regulator->now_ns,
			 spender->count);
	}
	allow_all(regulator);
	return NULL;
}

static void await_period(const struct regulator *regulator)
{
	struct leash *leash = regulator->spec.leash;
	int signals = signals_count();

	while (signals == signals_count()) {
		bool has_more = leash && leash_serve(leash);
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= regulator->due_ns ||
		    (leash && (leash->tripped || !leash->tracee.tasks.count)))
			return;
		if (has_more)
			continue;
		if (!regulator->spec.spins && leash)
			signals_await_child(regulator->due_ns - now_ns);
		else if (!regulator->spec.spins)
			clock_sleep_until(regulator->due_ns);
		for (int i = 0; regulator->spec.spins && i < RELAXES; i++)
			insn_relax();
	}
}

/* Returns how many have ended since the last poll. */
static uint64_t end_periods(struct regulator *regulator)
{
	uint64_t period_ns = regulator->spec.period_ns;
	uint64_t periods = (regulator->now_ns + period_ns - regulator->due_ns) / period_ns;

	regulator->due_ns += periods * period_ns;
	regulator->periods += periods;
	regulator->missed_periods += periods - !!periods;
	return periods;
}

/* Returns the pulls that it has followed. */
static uint64_t follow_lever(struct regulator *regulator, struct lever *lever)
{
	uint64_t pulls = lever->pulls, count = 0;
	double per_s = lever->per_s;

	vec_each(spender, &regulator->spenders) {
		/* The overshoot of a stop would take its time from the next budget. */
		if (!spender->per_s)
			budget_forgive(&spender->budget);
		spender->per_s = per_s;
		budget_set_rate(&spender->budget, whole_rate(per_s));
		count += spender->count;
	}
	lever->count = count;
	return pulls;
}

struct error *regulator_poll(struct regulator *regulator)
{
	uint64_t before_ns = regulator->now_ns;

	await_period(regulator);
	TRY(read_all(regulator));

	uint64_t periods = end_periods(regulator), gap_ns = regulator->now_ns - before_ns;
	const struct history_mark *origin = regulator->origins.at;

	regulator->longest_gap_ns = MAX(regulator->longest_gap_ns, gap_ns);
	vec_each(spender, &regulator->spenders) {
		budget_spend(&spender->budget, spender->grown);
		budget_spend(&regulator->all, spender->grown);
		spender->throttled_ns += spender->stopped ? gap_ns : 0;
	}

	struct lever *lever = regulator->spec.lever;
	uint64_t pulls = lever ? follow_lever(regulator, lever) : 0;

	vec_each(spender, &regulator->spenders)
		budget_refill(&spender->budget, periods);
	budget_refill(&regulator->all, periods);
	allow_all(regulator);
	if (lever)
		lever->answers = pulls;
	vec_each(spender, &regulator->spenders) {
		history_add(&spender->history,
			    (spender->count_ns ?: regulator->now_ns) - origin->time_ns,
			    spender->count - origin->count);
		origin++;
	}
	return NULL;
}

void regulator_forgive(struct regulator *regulator)
{
	vec_each(spender, &regulator->spenders)
		budget_forgive(&spender->budget);
}

void regulator_release(struct regulator *regulator)
{
	vec_each(spender, &regulator->spenders)
		allow(spender, SPENDER_NO_LIMIT);
}

void regulator_deinit(struct regulator *regulator)
{
	vec_each(spender, &regulator->spenders)
		spender_deinit(spender);
	vec_free(&regulator->spenders);
	vec_free(&regulator->origins);
	free(regulator->all.spec.window);
}
