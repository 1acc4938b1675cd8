/* From the counted and timed executions to all of them, and to the time without counters. */
#pragma once

#include "commands/roi/result.h"

/* What to multiply a thread's counts by. */
struct extrapolation {
	double scale;
	/* Half of the 95% interval: 0 if all were counted, and NAN if unknown. */
	double relative_error;
};

struct span {
	double start_ns, end_ns;
};

struct extrapolation estimate_extrapolation(const struct bbprof_tally *stats);
/* How long one of the added instructions takes on this machine. */
double estimate_instruction_ns(void);
/* What counted code that did @sums in @ns would have taken without its counters. */
double estimate_plain_ns(double ns, const struct traffic_sums *sums, double instruction_ns);
/* How many of the @spans overlap on average. Sorts them. */
double estimate_concurrency(struct span *spans, size_t count);
