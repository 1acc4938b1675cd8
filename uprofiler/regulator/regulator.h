/* Implements MemPol: polls the entities once a period, and stops each that has spent its budget. */
#pragma once

#include "regulator/regulated_entity.h"

enum limiter {
	LIMITER_UNSET,
	LIMITER_BUCKET,
	LIMITER_WINDOW,
};

/* Changes the budgets while the regulator runs, from another thread or another process. */
struct budget_control {
	_Atomic double per_s; /* each entity's budget; 0 stops it, and INFINITY removes the limit */
	/* The controller increments requests, and the next poll copies it to acks. */
	_Atomic uint64_t requests, acks;
	_Atomic uint64_t count; /* sum of the entities' counts at the last poll */
	atomic_bool ending; /* asks for the program to be killed */
};

struct regulator_spec {
	uint64_t period_ns, burst_ns;
	enum limiter limiter;
	double global_per_s; /* or 0 */
	bool spins; /* busy-wait between polls, since a sleep would take too long */
	/*
	 * Poll early after an entity resumes, at gaps that double up to the period. A fast entity
	 * with a low budget would otherwise spend the quota of many periods before the next poll.
	 */
	bool polls_early;
	struct ptrace_throttle *ptrace_throttle; /* served between polls, or NULL */
	struct budget_control *budget_control; /* or NULL */
};

/* The caller fills in spec and entities. */
struct regulator {
	struct regulator_spec spec;
	VEC(struct regulated_entity) entities;
	struct budget global_budget;
	VEC(struct history_sample) origins; /* each entity's time and count at the start */
	uint64_t start_ns, now_ns, due_ns;
	uint64_t woken_ns; /* when the last wait ended, or 0 */
	uint64_t busy_ns; /* the time between the last two waits */
	uint64_t first_gap_ns,
		early_gap_ns; /* the first gap after a resume, and the next one or 0 */
	uint64_t periods, missed_periods, longest_gap_ns;
};

/* Initializes the budgets. Fails with CAUSE_TIMEOUT if a poll takes over half a period. */
FALLIBLE regulator_start(struct regulator *regulator);
/*
 * Waits for the next period, then reads the counts and stops or resumes each entity. The wait ends
 * early with polls_early, on a signal, when an overrun timer fires, or when the traced program has
 * no tasks left.
 */
FALLIBLE regulator_poll(struct regulator *regulator);
void regulator_clear_debt(struct regulator *regulator);
/* Resumes every entity that the regulator has stopped. */
void regulator_release(struct regulator *regulator);
void regulator_deinit(struct regulator *regulator);
