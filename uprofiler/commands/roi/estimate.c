#include "commands/roi/estimate.h"

#include <math.h>

#include "stats/summary.h"
#include "util/clock.h"

/*
 * The calibration loop uses enough counters that no increment waits for the previous one's store.
 */
#define COUNTERS 32
#define INSTRUCTIONS_PER_COUNTER 2 /* must match add_cost in instrument/pass/count.cc */

struct extrapolation estimate_extrapolation(const struct bbprof_tally *stats)
{
	double all = (double)(stats->executions + stats->joins), counted = (double)stats->counted;

	if (counted >= all || !stats->counted)
		return (struct extrapolation){ 1, counted >= all ? 0 : NAN };
	if (stats->sampled < 2 || !(stats->sum_bytes > 0))
		return (struct extrapolation){ all / counted, NAN };

	/*
	 * The first execution is always counted, so it is not a random sample:
	 *   total = first + others * mean
	 * The error is Student's t interval of the mean, with the finite population correction.
	 */
	double samples = (double)stats->sampled - 1, others = all - 1;
	double mean = stats->sum_bytes / samples, first = (double)stats->first_bytes;
	double total = first + others * mean;
	struct extrapolation result = { total / (first + stats->sum_bytes), NAN };

	if (samples > 1) {
		double variance =
			fmax(stats->sum_squares - samples * mean * mean, 0) / (samples - 1);

		result.relative_error = summary_student_t(samples - 1) * others *
					sqrt(variance / samples * (1 - samples / others)) / total;
	}
	return result;
}

double estimate_instruction_ns(void)
{
	const int steps = 2000;
	double min_ns = INFINITY;
	volatile uint64_t storage[COUNTERS] = { 0 }, *counters = storage;

	for (int batch = 0; batch < 8; batch++) {
		uint64_t start_ns = clock_now_ns();

		for (int i = 0; i < steps; i++) {
			__asm__ volatile("" : "+r"(counters));
#pragma GCC unroll 32
			for (int counter = 0; counter < COUNTERS; counter++)
				counters[counter]++;
		}
		min_ns = fmin(min_ns, (double)(clock_now_ns() - start_ns));
	}
	return min_ns / steps / (COUNTERS * INSTRUCTIONS_PER_COUNTER);
}

/*
 * Subtracts the smaller of two estimates of the overhead. On a busy core, the added instructions
 * take their proportional share of the time. On a core that waits for memory, they take no longer
 * than they would by themselves.
 */
double estimate_plain_ns(double ns, const struct traffic_sums *sums, double instruction_ns)
{
	double added = sums->mix[BBPROF_MIX_ADDED], own = sums->mix[BBPROF_MIX_INSTRUCTIONS];

	if (!(added > 0 && own > 0))
		return ns;
	return ns - fmin(ns * added / (own + added), added * instruction_ns);
}

static int by_start(const void *a, const void *b)
{
	return ORDER(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

double estimate_concurrency(struct span *spans, size_t count)
{
	double sum_ns = 0, covered_ns = 0, reached_ns = -INFINITY;

	if (count)
		qsort(spans, count, sizeof(*spans), by_start);
	for (const struct span *span = spans; span < spans + count; span++) {
		sum_ns += fmax(span->end_ns - span->start_ns, 0);
		covered_ns += fmax(span->end_ns - fmax(span->start_ns, reached_ns), 0);
		reached_ns = fmax(reached_ns, span->end_ns);
	}
	return covered_ns > 0 ? fmax(sum_ns / covered_ns, 1) : 1;
}
