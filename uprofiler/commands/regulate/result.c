#include "commands/regulate/result.h"

#include <math.h>

#include "util/parse.h"

const char *const study_names[] = { "none", "accuracy", "overhead", "slowdown", "isolation", NULL };

#define RECORD struct regulation_result
const struct field regulation_schema[] = {
	OPTIONAL("experiment", experiment, TEXT_OR_NULL, 0),
	OPTIONAL("unit", unit, TEXT, 0),
	OPTIONAL("policy", policy, TEXT, 0),
	OPTIONAL("source", source, TEXT, 0),
	OPTIONAL("model", model, TEXT_OR_NULL, 0),
	OPTIONAL("formula", formula, TEXT_OR_NULL, 0),
	OPTIONAL("limiter", limiter, TEXT_OR_NULL, 0),
	OPTIONAL("period_ns", period_ns, TIME, NAN),
	OPTIONAL("burst_ns", burst_ns, TIME, NAN),
	OPTIONAL("window_ns", window_ns, TIME, NAN),
	OPTIONAL("global_per_s", global_per_s, REAL, NAN),
	OPTIONAL("regulator_cpu", regulator_cpu, TIME, NAN),
	OPTIONAL("runtime_ns", runtime_ns, TIME, NAN),
	OPTIONAL("longest_gap_ns", longest_gap_ns, TIME, NAN),
	OPTIONAL("exit_status", exit_status, TIME, NAN),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_subject
const struct field regulation_subject_schema[] = {
	OPTIONAL("cpu", cpu, TIME, NAN),
	OPTIONAL("pid", pid, TIME, NAN),
	OPTIONAL("op", op, TEXT_OR_NULL, 0),
	REQUIRED("budget_per_s", budget_per_s, REAL),
	REQUIRED("achieved_per_s", achieved_per_s, REAL),
	OPTIONAL("worst_per_s", worst_per_s, REAL, NAN),
	OPTIONAL("total", total, TIME, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s, TIME, NAN),
	OPTIONAL("throttled_ns", throttled_ns, TIME, NAN),
	OPTIONAL("throttles", throttles, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_point
const struct field regulation_point_schema[] = {
	OPTIONAL("op", op, TEXT_OR_NULL, 0),
	OPTIONAL("budget_per_s", budget_per_s, REAL, NAN),
	OPTIONAL("period_ns", period_ns, TIME, NAN),
	OPTIONAL("interfered", interfered, BOOL, false),
	OPTIONAL("achieved_per_s", achieved_per_s.value, REAL, NAN),
	OPTIONAL("achieved_low_per_s", achieved_per_s.low, REAL, NAN),
	OPTIONAL("achieved_high_per_s", achieved_per_s.high, REAL, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s.value, TIME, NAN),
	OPTIONAL("low_bytes_per_s", bytes_per_s.low, TIME, NAN),
	OPTIONAL("high_bytes_per_s", bytes_per_s.high, TIME, NAN),
	OPTIONAL("runtime_ns", runtime_ns.value, TIME, NAN),
	OPTIONAL("runtime_low_ns", runtime_ns.low, TIME, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, TIME, NAN),
	OPTIONAL("slowdown", slowdown.value, REAL, NAN),
	OPTIONAL("slowdown_low", slowdown.low, REAL, NAN),
	OPTIONAL("slowdown_high", slowdown.high, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_moment
const struct field regulation_moment_schema[] = {
	OPTIONAL("subject", subject, COUNT, 0),
	REQUIRED("time_ns", time_ns, TIME),
	REQUIRED("per_s", per_s, REAL),
	{ 0 },
};

enum study regulation_study(const struct regulation_result *regulation)
{
	int study = parse_choice(regulation->experiment ?: "", study_names);

	if (!regulation->points.count)
		return STUDY_NONE;
	return study > STUDY_NONE ? (enum study)study : STUDY_SLOWDOWN;
}
