/* One stretch of regulation: of a program from its start, of stressors, or of cores. */
#pragma once

#include "regulator/regulation_plan.h"

#define ROUND_NO_END UINT64_MAX

struct round_spec {
	const double *budgets; /* one for each subject, or NULL to let them run free */
	double global_per_s;
	uint64_t period_ns;
	uint64_t duration_ns;
	struct stress *stress; /* that has been started, if the subjects are stressors */
	/* Hears of what cannot wait for the end. May be NULL. */
	void (*tell)(void *context, const char *message);
	void *context;
	/* Or NULL. With one, nothing is saved up, and a program does not outlive the round. */
	struct lever *lever;
	/* After the duration a program gets SIGTERM, and later SIGKILL. Otherwise it is let go. */
	bool then_kill;
};

/* All zeroes until round_init(). */
struct round {
	const struct setup *setup;
	struct round_spec spec;
	struct regulator regulator;
	struct segment segment;
	struct child child;
	struct leash leash;
	int guard_fd;
	bool expired, stopping; /* the duration is over; job control waits for the program */
	bool outlasted; /* the program runs on after the duration, unthrottled */
	uint64_t runtime_ns;
	double *bytes_per_s; /* of each stressor, by its own count */

	pthread_t thread;
	atomic_bool started, ending, over;
	struct error *error; /* of that thread */
};

FALLIBLE round_init(struct round *round, const struct setup *setup, const struct round_spec *spec);
/* Until the program and its children have ended; without one, for the duration or until a signal.
 */
FALLIBLE round_run(struct round *round);
/* After round_run(), waits for the end of a program that has outlasted the duration. */
FALLIBLE round_await_program(struct round *round);
/* For stressors: the same in a thread, from now until round_finish(). */
FALLIBLE round_begin(struct round *round);
FALLIBLE round_finish(struct round *round);
void round_deinit(struct round *round);
