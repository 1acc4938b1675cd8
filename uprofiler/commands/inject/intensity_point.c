#include "commands/inject/intensity_point.h"

#include <math.h>

#include "stats/summary.h"

#define PEAK_QUANTILE 0.999

const char *const stage_names[] = { "alone", "sweep", "search", "check", "steer" };

struct intensity_point intensity_point_of(enum stage stage, const struct inject_ops *ops,
					  struct intensity_samples *samples,
					  struct intensity_samples *alone)
{
	double limit_ns =
		(1 + ops->bound) * intensity_samples_runtime_ns(alone, ops->quantile).value;

	return (struct intensity_point){
		.stage = stage,
		.intensity = samples->intensity,
		.target_per_s = NAN,
		.peak_per_s = samples->windows.count ?
				      summary_quantile(samples->windows.at, samples->windows.count,
						       PEAK_QUANTILE) :
				      NAN,
		.per_s = intensity_samples_rate(samples),
		.runtime_ns = intensity_samples_runtime_ns(samples, ops->quantile),
		.slowdown = samples == alone ?
				    (struct estimate){ 0, NAN, NAN } :
				    intensity_samples_slowdown(samples, alone, ops->quantile),
		.median_ns = intensity_samples_runtime_ns(samples, 0.5).value,
		.alone_median_ns = intensity_samples_runtime_ns(alone, 0.5).value,
		.kept = intensity_samples_share_within(samples, limit_ns),
		.runs = samples->times_ns.count,
	};
}
