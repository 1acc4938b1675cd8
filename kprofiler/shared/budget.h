/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Budget arithmetic, shared by the module's MemGuard and by the regulator in user space. A budget
 * gains the same quota each period. Whatever is spent beyond it is a debt, which the following
 * periods pay off.
 *
 * A token bucket saves up the quotas of at most "depth" periods; MemGuard uses depth 1. A sliding
 * window gives back what was spent once "depth" periods have passed. If the regulated entity
 * overshoots its allowance by at most O, then in any n periods it spends at most
 *   bucket: (n + depth - 1) * quota + O
 *   window: ceil(n / depth) * depth * quota + O
 */
#ifndef KPROFILER_BUDGET_H
#define KPROFILER_BUDGET_H

#include "portable.h"

/*
 * The largest per_s, and the largest debt_us and period_us * depth. Within these limits the
 * arithmetic cannot overflow.
 */
#define BUDGET_MAX_PER_S 1000000000000ULL
#define BUDGET_MAX_US 1000000U

struct budget_spec {
	__u64 per_s; /* events allowed per second */
	__u32 period_us, depth;
	__u32 debt_us; /* debt beyond the quota of this much time is dropped; 0 for no limit */
	__s64 *window; /* @depth zeroed slots for a sliding window, or NULL for a token bucket */
};

/* Amounts are in millionths of an event, so that a period's quota can be less than one event. */
struct budget {
	struct budget_spec spec;
	__s64 balance; /* amount left to spend; negative for a debt */
	__s64 backlog; /* amount spent that does not fit in the window yet */
	__u32 slot; /* window slot of the current period */
};

/* Starts a bucket with one period's quota, or a window with nothing spent. */
void budget_init(struct budget *budget, const struct budget_spec *spec);
/* Changes the rate. Any debt stays, and savings shrink to what the new rate allows. */
void budget_set_rate(struct budget *budget, __u64 per_s);
void budget_spend(struct budget *budget, __u64 amount);
/* Advances the budget by @periods periods. */
void budget_refill(struct budget *budget, __u64 periods);
void budget_clear_debt(struct budget *budget);
/* Returns how many events may be spent now, rounded up. At 0 the entity must be throttled. */
__u64 budget_allowance(const struct budget *budget);
/*
 * Returns the allowance of an entity that may also use the global budget @all, which all entities
 * are charged to: max(allowance(@own), ceil(allowance(@all) / @nr_entities)). While @all has
 * something left, overspending has harmed no other entity, so the debt of @own is cleared.
 */
__u64 budget_share(struct budget *own, const struct budget *all, __u32 nr_entities);

/* Returns how far a counter that is @bits wide has advanced, allowing for wraparound. */
static inline __u64 budget_delta(__u64 now, __u64 before, unsigned int bits)
{
	return (now - before) & ~0ULL >> (64 - bits);
}

#endif
