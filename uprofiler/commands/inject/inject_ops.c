#include "commands/inject/inject_ops.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"

void plant_announce(const struct plant *plant, const char *format, ...)
{
	va_list args;

	if (!plant->announce)
		return;
	va_start(args, format);

	AUTO_FREE char *status = xvasprintf(format, args);

	va_end(args);
	plant->announce(plant->listener, status);
}

struct error *plant_measure(struct plant *plant, struct dose *const *doses, size_t count,
			    size_t runs)
{
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	for (size_t done = 0; done < runs; done += PLANT_BLOCK_RUNS) {
		random_shuffle(&plant->random, order, count);
		for (size_t i = 0; i < count; i++)
			TRY(plant->measure(plant, doses[order[i]],
					   MIN(runs - done, PLANT_BLOCK_RUNS)));
	}
	return NULL;
}

/* With fewer, even the slowest run lies below the quantile in over 5% of the cases. */
bool plant_runs_suffice(size_t runs, double quantile)
{
	return pow(quantile, (double)runs) <= 0.05;
}

void dose_deinit(struct dose *dose)
{
	vec_free(&dose->times_ns);
	vec_free(&dose->rates);
	vec_free(&dose->windows);
}

struct estimate dose_rate(struct dose *dose)
{
	return summary_quantile_bounds(dose->rates.at, dose->rates.count, 0.5);
}

struct estimate dose_runtime_ns(struct dose *dose, double quantile)
{
	return summary_quantile_bounds(dose->times_ns.at, dose->times_ns.count, quantile);
}

/* The margins of the two logarithms add up as independent ones do, on each side. */
struct estimate dose_slowdown(struct dose *dose, struct dose *alone, double quantile)
{
	struct estimate own = dose_runtime_ns(dose, quantile);
	struct estimate base = dose_runtime_ns(alone, quantile);
	double ratio = own.value / base.value;
	double below = hypot(log(own.value / own.low), log(base.high / base.value));
	double above = hypot(log(own.high / own.value), log(base.value / base.low));

	if (!plant_runs_suffice(MIN(dose->times_ns.count, alone->times_ns.count), quantile))
		return (struct estimate){ ratio - 1, NAN, NAN };
	return (struct estimate){ ratio - 1, ratio * exp(-below) - 1, ratio * exp(above) - 1 };
}

double dose_share_within(const struct dose *dose, double ns)
{
	size_t within = 0;

	vec_each(time_ns, &dose->times_ns)
		within += *time_ns <= ns;
	return (double)within / (double)dose->times_ns.count;
}
