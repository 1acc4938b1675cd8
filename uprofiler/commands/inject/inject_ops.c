#include "commands/inject/inject_ops.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

void inject_report_progress(const struct inject_ops *ops, const char *format, ...)
{
	va_list args;

	if (!ops->progress)
		return;
	va_start(args, format);

	AUTO_FREE char *status = xvasprintf(format, args);

	va_end(args);
	ops->progress(ops->progress_context, status);
}

struct error *inject_measure(struct inject_ops *ops, struct intensity_samples *const *sample_sets,
			     size_t count, size_t runs)
{
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	for (size_t done = 0; done < runs; done += INJECT_BLOCK_RUNS) {
		random_shuffle(&ops->random, order, count);
		for (size_t i = 0; i < count; i++)
			TRY(ops->measure(ops, sample_sets[order[i]],
					 MIN(runs - done, INJECT_BLOCK_RUNS)));
	}
	return NULL;
}

/* The chance that even the slowest run lies below the quantile is quantile^runs. */
bool inject_runs_suffice(size_t runs, double quantile)
{
	return pow(quantile, (double)runs) <= 0.05;
}

void intensity_samples_deinit(struct intensity_samples *samples)
{
	vec_free(&samples->times_ns);
	vec_free(&samples->rates);
	vec_free(&samples->windows);
}

struct estimate intensity_samples_rate(struct intensity_samples *samples)
{
	return summary_quantile_bounds(samples->rates.at, samples->rates.count, 0.5);
}

struct estimate intensity_samples_runtime_ns(struct intensity_samples *samples, double quantile)
{
	return summary_quantile_bounds(samples->times_ns.at, samples->times_ns.count, quantile);
}

/*
 * Returns runtime / runtime alone - 1 at @quantile. The two runtimes are independent, so on each
 * side the margins of their logarithms add in quadrature.
 */
struct estimate intensity_samples_slowdown(struct intensity_samples *samples,
					   struct intensity_samples *alone, double quantile)
{
	struct estimate own = intensity_samples_runtime_ns(samples, quantile);
	struct estimate base = intensity_samples_runtime_ns(alone, quantile);
	double ratio = own.value / base.value;
	double below = hypot(log(own.value / own.low), log(base.high / base.value));
	double above = hypot(log(own.high / own.value), log(base.value / base.low));

	if (!inject_runs_suffice(MIN(samples->times_ns.count, alone->times_ns.count), quantile))
		return (struct estimate){ ratio - 1, NAN, NAN };
	return (struct estimate){ ratio - 1, ratio * exp(-below) - 1, ratio * exp(above) - 1 };
}

double intensity_samples_share_within(const struct intensity_samples *samples, double ns)
{
	size_t within = 0;

	vec_each(time_ns, &samples->times_ns)
		within += *time_ns <= ns;
	return (double)within / (double)samples->times_ns.count;
}
