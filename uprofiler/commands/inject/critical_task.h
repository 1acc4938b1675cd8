/* The task that is timed: a memory phase, trials of one call, or each call of a running program. */
#pragma once

#include "commands/inject/config.h"
#include "commands/inject/memory_phase.h"
#include "trial/session.h"

struct critical_task;

struct critical_task_ops {
	struct error *(*start)(struct critical_task *task);
	/* Times one run. Leaves @ns unchanged if the program has ended or the deadline passed. */
	struct error *(*run)(struct critical_task *task, double *ns);
	/* Lets the program run to its end. May be NULL. */
	struct error *(*finish)(struct critical_task *task, warning_list *warnings);
	bool has_session; /* the task is a program, and task->session is in use */
};

/* All zeroes until critical_task_init(). */
struct critical_task {
	const struct critical_task_ops *ops;
	const struct inject_config *config;
	struct memory_phase phase;
	struct session session;
	struct run live; /* the program's only run, under --steer */
	uint64_t deadline_ns; /* when to stop timing the live run, or 0 */
	double overhead_ns; /* cost of tracing one call */
};

/* Checks the program and function, if any, and pins the calling thread to @cpu. */
FALLIBLE critical_task_init(struct critical_task *task, const struct inject_config *config,
			    int cpu);
FALLIBLE critical_task_finish(struct critical_task *task, warning_list *warnings);
double critical_task_resolution_ns(const struct critical_task *task);
/* Adds the warnings that apply to a task whose runs take @ns. */
void critical_task_warn(const struct critical_task *task, double ns, warning_list *warnings);
void critical_task_deinit(struct critical_task *task);
