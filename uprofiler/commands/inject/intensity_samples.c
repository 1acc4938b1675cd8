#include "commands/inject/intensity_samples.h"

#include <math.h>

#include "stats/summary.h"

#define PEAK_QUANTILE 0.999

const char *const stage_names[] = { "alone", "sweep", "search", "check", "steer" };

struct response response_of(enum stage stage, const struct plant *plant, struct dose *dose,
			    struct dose *alone)
{
	double limit_ns = (1 + plant->bound) * dose_runtime_ns(alone, plant->quantile).value;

	return (struct response){
		.stage = stage,
		.intensity = dose->intensity,
		.target_per_s = NAN,
		.peak_per_s = dose->windows.count ?
				      summary_quantile(dose->windows.at, dose->windows.count,
						       PEAK_QUANTILE) :
				      NAN,
		.per_s = dose_rate(dose),
		.runtime_ns = dose_runtime_ns(dose, plant->quantile),
		.slowdown = dose == alone ? (struct estimate){ 0, NAN, NAN } :
					    dose_slowdown(dose, alone, plant->quantile),
		.typical_ns = dose_runtime_ns(dose, 0.5).value,
		.alone_typical_ns = dose_runtime_ns(alone, 0.5).value,
		.kept = dose_share_within(dose, limit_ns),
		.runs = dose->times_ns.count,
	};
}
