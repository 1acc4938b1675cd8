// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "budget.h"

#define MILLION 1000000LL
/* Limits the debt if debt_us is 0, and any single charge, so that sums fit in an __s64. */
#define MAX_DEBT 0x2000000000000000LL

/* Returns the quota for @us microseconds, in millionths of an event. */
static __s64 quota_for(const struct budget *budget, __u32 us)
{
	return (__s64)(budget->spec.per_s * us);
}

static __s64 capacity(const struct budget *budget)
{
	return quota_for(budget, budget->spec.period_us * budget->spec.depth);
}

/*
 * Moves as much of the backlog into the current slot as the window has space for. For a window,
 * balance = capacity - sum(slots) - backlog.
 */
static void fill_window_slot(struct budget *budget)
{
	__s64 amount = min_t(__s64, budget->backlog, budget->balance + budget->backlog);

	if (amount <= 0)
		return;
	budget->spec.window[budget->slot] += amount;
	budget->backlog -= amount;
}

/* Drops any debt beyond @max. */
static void limit_debt(struct budget *budget, __s64 max)
{
	if (budget->balance >= -max)
		return;
	if (budget->spec.window)
		budget->backlog += budget->balance + max;
	budget->balance = -max;
}

void budget_init(struct budget *budget, const struct budget_spec *spec)
{
	*budget = (struct budget){ .spec = *spec };
	budget->balance = spec->window ? capacity(budget) : quota_for(budget, spec->period_us);
}

void budget_set_rate(struct budget *budget, __u64 per_s)
{
	__s64 before = capacity(budget);

	budget->spec.per_s = per_s;
	if (budget->spec.window)
		budget->balance += capacity(budget) - before;
	else
		budget->balance = min_t(__s64, budget->balance, capacity(budget));
}

void budget_spend(struct budget *budget, __u64 amount)
{
	__s64 spent = (__s64)min_t(__u64, amount, MAX_DEBT / MILLION) * MILLION;

	budget->balance -= spent;
	if (budget->spec.window)
		budget->backlog += spent;
	limit_debt(budget,
		   budget->spec.debt_us ? quota_for(budget, budget->spec.debt_us) : MAX_DEBT);
	if (budget->spec.window)
		fill_window_slot(budget);
}

/* Advances the window by @periods slots, and gives back what was spent in those that expire. */
static void slide_window(struct budget *budget, __u64 periods)
{
	__u64 depth = budget->spec.depth;

	/*
	 * Skip all but the last two full rotations of the window. Each one would pay off one
	 * capacity of the backlog, and leave the slots as they were.
	 */
	if (periods >= 3 * depth) {
		__s64 rotations =
			(__s64)min_t(__u64, periods / depth - 2, MAX_DEBT / capacity(budget));
		__s64 paid = min_t(__s64, budget->backlog, rotations * capacity(budget));

		budget->backlog -= paid;
		budget->balance += paid;
		periods = 2 * depth + periods % depth;
	}
	for (; periods; periods--) {
		budget->slot = (budget->slot + 1) % depth;
		budget->balance += budget->spec.window[budget->slot];
		budget->spec.window[budget->slot] = 0;
		fill_window_slot(budget);
	}
}

void budget_refill(struct budget *budget, __u64 periods)
{
	__s64 amount = quota_for(budget, budget->spec.period_us);

	if (budget->spec.window)
		slide_window(budget, periods);
	else if (periods > (__u64)((capacity(budget) - budget->balance) / amount))
		budget->balance = capacity(budget);
	else
		budget->balance += (__s64)periods * amount;
}

void budget_clear_debt(struct budget *budget)
{
	limit_debt(budget, 0);
}

__u64 budget_allowance(const struct budget *budget)
{
	return budget->balance > 0 ? (__u64)((budget->balance + MILLION - 1) / MILLION) : 0;
}

__u64 budget_share(struct budget *own, const struct budget *all, __u32 nr_entities)
{
	__u64 share = (budget_allowance(all) + nr_entities - 1) / nr_entities;

	if (share)
		budget_clear_debt(own);
	return share > budget_allowance(own) ? share : budget_allowance(own);
}
