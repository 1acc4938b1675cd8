/* What is timed: a memory phase, trials of one call, or each call of a program as it runs. */
#pragma once

#include "commands/inject/config.h"
#include "commands/inject/memory_phase.h"
#include "trial/session.h"

struct critical;

struct critical_ops {
	struct error *(*start)(struct critical *task);
	/* Leaves @ns alone if the program has ended, or the deadline has passed. */
	struct error *(*run)(struct critical *task, double *ns);
	/* Lets a program end. May be NULL. */
	struct error *(*finish)(struct critical *task, warning_list *warnings);
	bool has_session; /* it times a program, through the task's session */
};

/* All zeroes until critical_init(). */
struct critical {
	const struct critical_ops *ops;
	const struct brief *brief;
	struct memory_phase phase;
	struct session session;
	struct run live;
	uint64_t deadline_ns; /* for a program that runs live, or 0 */
	double overhead_ns; /* of tracing one call */
};

/* Checks the request, and moves the calling thread to @cpu. */
FALLIBLE critical_init(struct critical *task, const struct brief *brief, int cpu);
FALLIBLE critical_finish(struct critical *task, warning_list *warnings);
double critical_resolution_ns(const struct critical *task);
/* Adds what limits the meaning of runs that take @ns. */
void critical_warn(const struct critical *task, double ns, warning_list *warnings);
void critical_deinit(struct critical *task);
