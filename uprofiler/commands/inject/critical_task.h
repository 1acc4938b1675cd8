/* What is timed: a memory phase, trials of one call, or each call of a program as it runs. */
#pragma once

#include "commands/inject/config.h"
#include "commands/inject/memory_phase.h"
#include "trial/session.h"

struct critical_task;

struct critical_task_ops {
	struct error *(*start)(struct critical_task *task);
	/* Leaves @ns alone if the program has ended, or the deadline has passed. */
	struct error *(*run)(struct critical_task *task, double *ns);
	/* Lets a program end. May be NULL. */
	struct error *(*finish)(struct critical_task *task, warning_list *warnings);
	bool has_session; /* it times a program, through the task's session */
};

/* All zeroes until critical_task_init(). */
struct critical_task {
	const struct critical_task_ops *ops;
	const struct inject_config *config;
	struct memory_phase phase;
	struct session session;
	struct run live;
	uint64_t deadline_ns; /* for a program that runs live, or 0 */
	double overhead_ns; /* of tracing one call */
};

/* Checks the request, and moves the calling thread to @cpu. */
FALLIBLE critical_task_init(struct critical_task *task, const struct inject_config *config,
			    int cpu);
FALLIBLE critical_task_finish(struct critical_task *task, warning_list *warnings);
double critical_task_resolution_ns(const struct critical_task *task);
/* Adds what limits the meaning of runs that take @ns. */
void critical_task_warn(const struct critical_task *task, double ns, warning_list *warnings);
void critical_task_deinit(struct critical_task *task);
