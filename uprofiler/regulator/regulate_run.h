/* One stretch of regulation: of a program from its start, of stressors, or of cores. */
#pragma once

#include "regulator/regulation_plan.h"

#define ROUND_NO_END UINT64_MAX

struct regulate_run_spec {
	const double *budgets; /* one for each subject, or NULL to let them run free */
	double global_per_s;
	uint64_t period_ns;
	uint64_t duration_ns;
	struct stress *stress; /* that has been started, if the subjects are stressors */
	/* Hears of what cannot wait for the end. May be NULL. */
	void (*tell)(void *context, const char *message);
	void *context;
	/* Or NULL. With one, nothing is saved up, and a program does not outlive the round. */
	struct budget_control *budget_control;
	/* After the duration a program gets SIGTERM, and later SIGKILL. Otherwise it is let go. */
	bool then_kill;
};

/* All zeroes until regulate_run_init(). */
struct regulate_run {
	const struct regulation_plan *plan;
	struct regulate_run_spec spec;
	struct regulator regulator;
	struct segment segment;
	struct child child;
	struct ptrace_throttle ptrace_throttle;
	int guard_fd;
	bool expired, stopping; /* the duration is over; job control waits for the program */
	bool outlasted; /* the program runs on after the duration, unthrottled */
	uint64_t runtime_ns;
	double *bytes_per_s; /* of each stressor, by its own count */

	pthread_t thread;
	atomic_bool started, ending, over;
	struct error *error; /* of that thread */
};

FALLIBLE regulate_run_init(struct regulate_run *round, const struct regulation_plan *plan,
			   const struct regulate_run_spec *spec);
/* Until the program and its children have ended; without one, for the duration or until a signal.
 */
FALLIBLE regulate_run(struct regulate_run *round);
/* After regulate_run(), waits for the end of a program that has outlasted the duration. */
FALLIBLE regulate_run_await_program(struct regulate_run *round);
/* For stressors: the same in a thread, from now until regulate_run_finish(). */
FALLIBLE regulate_run_begin(struct regulate_run *round);
FALLIBLE regulate_run_finish(struct regulate_run *round);
void regulate_run_deinit(struct regulate_run *round);
