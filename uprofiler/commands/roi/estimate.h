/* Extrapolates from sampled executions to all, and corrects times for the cost of counting. */
#pragma once

#include "commands/roi/result.h"

/* The factor that turns a thread's sampled counts into estimates for all executions. */
struct extrapolation {
	double scale;
	/* Half-width of the 95% confidence interval: 0 if all were counted, NAN if unknown. */
	double relative_error;
};

struct span {
	double start_ns, end_ns;
};

struct extrapolation estimate_extrapolation(const struct bbprof_tally *stats);
/* Measures the time that one instruction of the instrumentation takes on this machine. */
double estimate_instruction_ns(void);
/* Returns how long code that took @ns with counters, and counted @sums, would take without them. */
double estimate_plain_ns(double ns, const struct traffic_sums *sums, double instruction_ns);
/*
 * Returns the mean number of @spans that overlap: total length / length of the union. Sorts them.
 */
double estimate_concurrency(struct span *spans, size_t count);
