#include "regulator/regulator.h"

#include <math.h>
#include <sys/param.h>

#include "insn.h"
#include "util/signals.h"

/* The cost of a poll is the fastest of this many. */
#define COST_TRIALS 5
/* The shortest gap before an early poll, which leaves a resumed thread time to wake up. */
#define MIN_GAP_NS (40 * NS_PER_US)
/* Spaces out the calls of ptrace_throttle_serve(), whose system call slows the SMT sibling. */
#define RELAXES_PER_SPIN 16

static __u64 round_rate(double per_s)
{
	return (__u64)fmin(fmax(round(per_s), 1), BUDGET_MAX_PER_S);
}

static void init_budget(const struct regulator_spec *spec, struct budget *budget, double per_s,
			uint32_t debt_us)
{
	uint32_t depth = (uint32_t)MAX(spec->burst_ns / spec->period_ns, 1U);

	budget_init(budget,
		    &(struct budget_spec){ .per_s = round_rate(per_s),
					   .period_us = (__u32)(spec->period_ns / NS_PER_US),
					   .depth = depth,
					   .debt_us = debt_us,
					   .window = spec->limiter == LIMITER_WINDOW ?
							     xcalloc(depth, sizeof(__s64)) :
							     NULL });
}

static struct error *read_all(struct regulator *regulator)
{
	vec_each(entity, &regulator->entities) {
		uint64_t before = entity->count;

		TRY(entity->ops->read(entity));
		entity->delta = budget_delta(entity->count, before, 64);
	}
	regulator->now_ns = clock_now_ns();
	return NULL;
}

static void allow(struct regulated_entity *entity, uint64_t allowance)
{
	if (!entity->ops->allow)
		return;
	entity->ops->allow(entity, allowance);
	entity->throttles += !allowance && !entity->stopped;
	entity->stopped = !allowance;
}

static uint64_t allowance_of(struct regulator *regulator, struct regulated_entity *entity)
{
	if (!entity->per_s || isinf(entity->per_s))
		return entity->per_s ? REGULATED_ENTITY_NO_LIMIT : 0;
	if (!regulator->spec.global_per_s)
		return budget_allowance(&entity->budget);
	return budget_share(&entity->budget, &regulator->global_budget,
			    (__u32)regulator->entities.count);
}

/* Stops or resumes each entity, and sets the gap before the next early poll. */
static void allow_all(struct regulator *regulator)
{
	bool has_resumed = false, is_running = false;

	vec_each(entity, &regulator->entities) {
		bool was_stopped = entity->stopped;

		allow(entity, allowance_of(regulator, entity));
		has_resumed |= was_stopped && !entity->stopped;
		is_running |= !entity->stopped;
	}
	regulator->early_gap_ns =
		has_resumed ? regulator->first_gap_ns : 2 * regulator->early_gap_ns;
	if (!is_running || regulator->early_gap_ns >= regulator->spec.period_ns)
		regulator->early_gap_ns = 0;
}

static struct error *check_poll_cost(struct regulator *regulator)
{
	uint64_t min_ns = UINT64_MAX;

	for (int i = 0; i < COST_TRIALS; i++) {
		uint64_t start_ns = clock_now_ns();

		TRY(read_all(regulator));
		min_ns = MIN(min_ns, regulator->now_ns - start_ns);
	}
	regulator->first_gap_ns = regulator->spec.polls_early ? MAX(MIN_GAP_NS, 2 * min_ns) : 0;
	if (2 * min_ns <= regulator->spec.period_ns)
		return NULL;

	struct error *error =
		error_new(STATUS_USAGE, NULL, "a period of %s is too short, since a poll takes %s",
			  text_duration((double)regulator->spec.period_ns).text,
			  text_duration((double)min_ns).text);

	return error_because(CAUSE_TIMEOUT,
			     error_hint(error, "give --period %lluus or more",
					(unsigned long long)howmany(3 * min_ns, NS_PER_US)));
}

struct error *regulator_start(struct regulator *regulator)
{
	const struct regulator_spec *spec = &regulator->spec;

	TRY(check_poll_cost(regulator));
	regulator->start_ns = regulator->now_ns;
	regulator->due_ns = regulator->now_ns + spec->period_ns;
	init_budget(spec, &regulator->global_budget, spec->global_per_s, BUDGET_MAX_US);
	vec_each(entity, &regulator->entities) {
		init_budget(spec, &entity->budget, entity->per_s, entity->ops->max_debt_us);
		vec_push(&regulator->origins, entity->count_ns ?: regulator->now_ns, entity->count);
	}
	allow_all(regulator);
	regulator->early_gap_ns = regulator->first_gap_ns;
	return NULL;
}

/*
 * Returns the time of the next poll. Polls get slower as a program starts threads, and a real-time
 * regulator must not fill its core then. So it waits for at least as long as it has worked, going
 * by the faster of two polls, since one may have been preempted.
 */
static uint64_t next_poll_ns(struct regulator *regulator)
{
	uint64_t now_ns = clock_now_ns(), wake_ns = regulator->due_ns;
	uint64_t busy_ns = regulator->woken_ns ? now_ns - regulator->woken_ns : 0;

	if (regulator->early_gap_ns)
		wake_ns = MIN(wake_ns, now_ns + regulator->early_gap_ns);
	if (!regulator->spec.spins)
		wake_ns = MAX(wake_ns, now_ns + MIN(busy_ns, regulator->busy_ns));
	regulator->busy_ns = busy_ns;
	return wake_ns;
}

static void await_poll(const struct regulator *regulator, uint64_t wake_ns)
{
	struct ptrace_throttle *ptrace_throttle = regulator->spec.ptrace_throttle;
	int signals = signals_count();

	while (signals == signals_count()) {
		bool has_more = ptrace_throttle && ptrace_throttle_serve(ptrace_throttle);
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= wake_ns ||
		    (ptrace_throttle &&
		     (ptrace_throttle->timer_fired || !ptrace_throttle->tracee.tasks.count)))
			return;
		if (has_more)
			continue;
		if (!regulator->spec.spins && ptrace_throttle)
			signals_await_child(wake_ns - now_ns);
		else if (!regulator->spec.spins)
			clock_sleep_until(wake_ns);
		for (int i = 0; regulator->spec.spins && i < RELAXES_PER_SPIN; i++)
			insn_relax();
	}
}

/* Advances due_ns, and returns how many periods have ended since the last poll. */
static uint64_t end_periods(struct regulator *regulator)
{
	uint64_t period_ns = regulator->spec.period_ns;
	uint64_t periods = (regulator->now_ns + period_ns - regulator->due_ns) / period_ns;

	regulator->due_ns += periods * period_ns;
	regulator->periods += periods;
	regulator->missed_periods += periods - !!periods;
	return periods;
}

/*
 * Applies the rate in @budget_control to every entity, and publishes their total count. Returns the
 * number of the request to acknowledge.
 */
static uint64_t follow_budget_control(struct regulator *regulator,
				      struct budget_control *budget_control)
{
	uint64_t requests = budget_control->requests, count = 0;
	double per_s = budget_control->per_s;

	vec_each(entity, &regulator->entities) {
		/* Do not charge the overshoot from a zero budget to the next budget. */
		if (!entity->per_s)
			budget_clear_debt(&entity->budget);
		entity->per_s = per_s;
		budget_set_rate(&entity->budget, round_rate(per_s));
		count += entity->count;
	}
	budget_control->count = count;
	return requests;
}

struct error *regulator_poll(struct regulator *regulator)
{
	uint64_t before_ns = regulator->now_ns;

	await_poll(regulator, next_poll_ns(regulator));
	regulator->woken_ns = clock_now_ns();
	TRY(read_all(regulator));

	uint64_t periods = end_periods(regulator), gap_ns = regulator->now_ns - before_ns;
	const struct history_sample *origin = regulator->origins.at;

	regulator->longest_gap_ns = MAX(regulator->longest_gap_ns, gap_ns);
	vec_each(entity, &regulator->entities) {
		budget_spend(&entity->budget, entity->delta);
		budget_spend(&regulator->global_budget, entity->delta);
		entity->throttled_ns += entity->stopped ? gap_ns : 0;
	}

	struct budget_control *budget_control = regulator->spec.budget_control;
	uint64_t requests = budget_control ? follow_budget_control(regulator, budget_control) : 0;

	vec_each(entity, &regulator->entities)
		budget_refill(&entity->budget, periods);
	budget_refill(&regulator->global_budget, periods);
	allow_all(regulator);
	if (budget_control)
		budget_control->acks = requests;
	vec_each(entity, &regulator->entities) {
		history_add(&entity->history,
			    (entity->count_ns ?: regulator->now_ns) - origin->time_ns,
			    entity->count - origin->count);
		origin++;
	}
	return NULL;
}

void regulator_clear_debt(struct regulator *regulator)
{
	vec_each(entity, &regulator->entities)
		budget_clear_debt(&entity->budget);
}

void regulator_release(struct regulator *regulator)
{
	vec_each(entity, &regulator->entities)
		allow(entity, REGULATED_ENTITY_NO_LIMIT);
}

void regulator_deinit(struct regulator *regulator)
{
	vec_each(entity, &regulator->entities)
		regulated_entity_deinit(entity);
	vec_free(&regulator->entities);
	vec_free(&regulator->origins);
	free(regulator->global_budget.spec.window);
}
