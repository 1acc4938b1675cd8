// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "budget.h"

#define MILLION 1000000LL
#define MAX_DEBT 0x2000000000000000LL

static __s64 amount_of(const struct budget *budget, __u32 us)
{
	return (__s64)(budget->spec.per_s * us);
}

static __s64 capacity(const struct budget *budget)
{
	return amount_of(budget, budget->spec.period_us * budget->spec.depth);
}

/* Enters as much of the unpaid amount in this period's slot as the window has room for. */
static void book(struct budget *budget)
{
	__s64 amount = min_t(__s64, budget->unpaid, budget->left + budget->unpaid);

	if (amount <= 0)
		return;
	budget->spec.window[budget->slot] += amount;
	budget->unpaid -= amount;
}

static void limit_debt(struct budget *budget, __s64 max)
{
	if (budget->left >= -max)
		return;
	if (budget->spec.window)
		budget->unpaid += budget->left + max;
	budget->left = -max;
}

void budget_init(struct budget *budget, const struct budget_spec *spec)
{
	*budget = (struct budget){ .spec = *spec };
	budget->left = spec->window ? capacity(budget) : amount_of(budget, spec->period_us);
}

void budget_set_rate(struct budget *budget, __u64 per_s)
{
	__s64 before = capacity(budget);

	budget->spec.per_s = per_s;
	if (budget->spec.window)
		budget->left += capacity(budget) - before;
	else
		budget->left = min_t(__s64, budget->left, capacity(budget));
}

void budget_spend(struct budget *budget, __u64 amount)
{
	__s64 spent = (__s64)min_t(__u64, amount, MAX_DEBT / MILLION) * MILLION;

	budget->left -= spent;
	if (budget->spec.window)
		budget->unpaid += spent;
	limit_debt(budget,
		   budget->spec.debt_us ? amount_of(budget, budget->spec.debt_us) : MAX_DEBT);
	if (budget->spec.window)
		book(budget);
}

static void slide(struct budget *budget, __u64 periods)
{
	__u64 depth = budget->spec.depth;

	/* Each whole turn but the last two pays one capacity, and leaves the slots as they were. */
	if (periods >= 3 * depth) {
		__s64 turns = (__s64)min_t(__u64, periods / depth - 2, MAX_DEBT / capacity(budget));
		__s64 paid = min_t(__s64, budget->unpaid, turns * capacity(budget));

		budget->unpaid -= paid;
		budget->left += paid;
		periods = 2 * depth + periods % depth;
	}
	for (; periods; periods--) {
		budget->slot = (budget->slot + 1) % depth;
		budget->left += budget->spec.window[budget->slot];
		budget->spec.window[budget->slot] = 0;
		book(budget);
	}
}

void budget_refill(struct budget *budget, __u64 periods)
{
	__s64 amount = amount_of(budget, budget->spec.period_us);

	if (budget->spec.window)
		slide(budget, periods);
	else if (periods > (__u64)((capacity(budget) - budget->left) / amount))
		budget->left = capacity(budget);
	else
		budget->left += (__s64)periods * amount;
}

void budget_clear_debt(struct budget *budget)
{
	limit_debt(budget, 0);
}

__u64 budget_allowance(const struct budget *budget)
{
	return budget->left > 0 ? (__u64)((budget->left + MILLION - 1) / MILLION) : 0;
}

__u64 budget_share(struct budget *own, const struct budget *all, __u32 spenders)
{
	__u64 share = (budget_allowance(all) + spenders - 1) / spenders;

	if (share)
		budget_clear_debt(own);
	return share > budget_allowance(own) ? share : budget_allowance(own);
}
