/* Runs one regulation from start to end: of a program, running processes, stressors or cores. */
#pragma once

#include "regulator/attached_threads.h"

#define REGULATE_RUN_NO_END UINT64_MAX

struct regulate_run_spec {
	const double *budgets; /* one rate per subject, or NULL for an unregulated run */
	double global_per_s;
	uint64_t period_ns;
	uint64_t duration_ns; /* time limit, or REGULATE_RUN_NO_END */
	struct stress *stress; /* the running stressors, if they are the subjects */
	/* Receives notes that the user should see before the run ends. May be NULL. */
	void (*notify)(void *context, const char *message);
	void *context;
	/*
	 * Changes the budget during the run; may be NULL. If it is set, unused budget is not
	 * carried over, and a program does not outlive the run.
	 */
	struct budget_control *budget_control;
	/* At the time limit, send the program SIGTERM and later SIGKILL. Otherwise it runs on. */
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
	struct attached_threads attached;
	int memguard_fd;
	bool expired; /* the time limit has passed, and the program was sent SIGTERM */
	bool stopping; /* a stop signal for bbprof is pending until the program stops */
	bool outlasted; /* the program runs on unthrottled after the time limit */
	uint64_t runtime_ns;
	double *bytes_per_s; /* each stressor's bandwidth, by its own count */

	/* For regulate_run_begin() and regulate_run_finish(). */
	pthread_t thread;
	atomic_bool started, ending, done;
	struct error *error; /* the thread's result */
};

FALLIBLE regulate_run_init(struct regulate_run *run, const struct regulation_plan *plan,
			   const struct regulate_run_spec *spec);
/*
 * Regulates until the time limit, or until the program and its children have ended. Without a
 * program, a signal also ends the run.
 */
FALLIBLE regulate_run(struct regulate_run *run);
/*
 * Attaches to the plan's process or control group, and regulates it until it ends, the time limit
 * or a signal. It is untraced again when this returns.
 */
FALLIBLE regulate_run_attached(struct regulate_run *run);
/* Waits for a program that is still running after regulate_run() reached its time limit. */
FALLIBLE regulate_run_await_program(struct regulate_run *run);
/* Runs regulate_run() in a new thread until regulate_run_finish(). For stressors only. */
FALLIBLE regulate_run_begin(struct regulate_run *run);
FALLIBLE regulate_run_finish(struct regulate_run *run);
void regulate_run_deinit(struct regulate_run *run);
