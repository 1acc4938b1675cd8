/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The arithmetic of both regulators. A budget grows by the same amount each period, and whatever
 * is spent beyond it is a debt that the following periods pay.
 *
 * A token bucket saves up the amounts of at most "depth" periods; MemGuard's has depth 1. A sliding
 * window gives back what was spent once "depth" periods have passed. For a spender that stops
 * within an overshoot of O once its allowance is gone, any n periods hold at most
 *   bucket: (n + depth - 1) * amount + O
 *   window: ceil(n / depth) * depth * amount + O
 */
#ifndef KPROFILER_BUDGET_H
#define KPROFILER_BUDGET_H

#include "portable.h"

/* Within these limits nothing overflows. A period times the depth is at most a second too. */
#define BUDGET_MAX_PER_S 1000000000000ULL
#define BUDGET_MAX_US 1000000U

struct budget_spec {
	__u64 per_s;
	__u32 period_us, depth;
	__u32 debt_us; /* a debt that would take longer to pay is forgiven; 0 for none */
	__s64 *window; /* depth zeroes for a sliding window, or NULL */
};

/* Amounts are in millionths, so that a period may earn less than one event. */
struct budget {
	struct budget_spec spec;
	__s64 left; /* negative for a debt */
	__s64 unpaid; /* spent, and not yet in the window */
	__u32 slot; /* of this period */
};

/* It starts with the amount of one period, or with an empty window. */
void budget_init(struct budget *budget, const struct budget_spec *spec);
/* A debt stays, and savings shrink to what the new rate allows. */
void budget_set_rate(struct budget *budget, __u64 per_s);
void budget_spend(struct budget *budget, __u64 amount);
void budget_refill(struct budget *budget, __u64 periods);
void budget_clear_debt(struct budget *budget);
/* What may be spent now, rounded up. At 0 the spender is to be stopped. */
__u64 budget_allowance(const struct budget *budget);
/*
 * The same for a spender that may also use what is left of a budget that all of them spend from.
 * While there is some, nobody has lost anything to this one, and it owes nothing.
 */
__u64 budget_share(struct budget *own, const struct budget *all, __u32 spenders);

/* How far a counter of so many bits has advanced. */
static inline __u64 budget_delta(__u64 now, __u64 before, unsigned int bits)
{
	return (now - before) & ~0ULL >> (64 - bits);
}

#endif
