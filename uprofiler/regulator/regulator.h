/* MemPol: polls the spenders once a period, and stops each whose budget is spent. */
#pragma once

#include "regulator/regulated_entity.h"

enum limiter {
	LIMITER_UNSET,
	LIMITER_BUCKET,
	LIMITER_WINDOW,
};

/* Changes the budgets while the regulator runs, from another thread or another process. */
struct budget_control {
	_Atomic double per_s; /* for each spender; 0 stops it, and INFINITY lets it go */
	_Atomic uint64_t pulls, answers; /* it answers at the first poll after a pull */
	_Atomic uint64_t count; /* of all spenders, at the last poll */
	atomic_bool ending;
};

struct regulator_spec {
	uint64_t period_ns, burst_ns;
	enum limiter limiter;
	double global_per_s; /* or 0 */
	bool spins; /* between polls, since a sleep would take too long */
	struct ptrace_throttle *ptrace_throttle; /* to be served in between, or NULL */
	struct budget_control *budget_control; /* or NULL */
};

/* The caller fills in the first two members. */
struct regulator {
	struct regulator_spec spec;
	VEC(struct regulated_entity) entities;
	struct budget all;
	VEC(struct history_mark) origins; /* of each spender's history */
	uint64_t start_ns, now_ns, due_ns;
	uint64_t periods, missed_periods, longest_gap_ns;
};

/* Fails with CAUSE_TIMEOUT if a poll takes too long for the period. */
FALLIBLE regulator_start(struct regulator *regulator);
/* Waits for the next period, unless a signal comes, or the leash has tripped or has no more tasks.
 */
FALLIBLE regulator_poll(struct regulator *regulator);
void regulator_clear_debt(struct regulator *regulator);
/* Lets every spender that it has stopped go. */
void regulator_release(struct regulator *regulator);
void regulator_deinit(struct regulator *regulator);
