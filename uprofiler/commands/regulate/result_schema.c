#include "commands/regulate/result.h"

#include <math.h>

#include "util/parse.h"

#define RECORD struct regulation_subject
static const struct field regulation_subject_schema[] = {
	OPTIONAL("cpu", cpu, WHOLE, NAN),
	OPTIONAL("pid", pid, WHOLE, NAN),
	OPTIONAL("op", op, TEXT_OR_NULL, 0),
	REQUIRED("budget_per_s", budget_per_s, REAL),
	REQUIRED("achieved_per_s", achieved_per_s, REAL),
	OPTIONAL("worst_per_s", worst_per_s, REAL, NAN),
	OPTIONAL("total", total, WHOLE, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s, WHOLE, NAN),
	OPTIONAL("throttled_ns", throttled_ns, WHOLE, NAN),
	OPTIONAL("throttles", throttles, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_point
static const struct field regulation_point_schema[] = {
	OPTIONAL("op", op, TEXT_OR_NULL, 0),
	OPTIONAL("budget_per_s", budget_per_s, REAL, NAN),
	OPTIONAL("period_ns", period_ns, WHOLE, NAN),
	OPTIONAL("interfered", interfered, BOOL, false),
	OPTIONAL("achieved_per_s", achieved_per_s.value, REAL, NAN),
	OPTIONAL("achieved_low_per_s", achieved_per_s.low, REAL, NAN),
	OPTIONAL("achieved_high_per_s", achieved_per_s.high, REAL, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s.value, WHOLE, NAN),
	OPTIONAL("low_bytes_per_s", bytes_per_s.low, WHOLE, NAN),
	OPTIONAL("high_bytes_per_s", bytes_per_s.high, WHOLE, NAN),
	OPTIONAL("runtime_ns", runtime_ns.value, WHOLE, NAN),
	OPTIONAL("runtime_low_ns", runtime_ns.low, WHOLE, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, WHOLE, NAN),
	OPTIONAL("slowdown", slowdown.value, REAL, NAN),
	OPTIONAL("slowdown_low", slowdown.low, REAL, NAN),
	OPTIONAL("slowdown_high", slowdown.high, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_sample
static const struct field regulation_sample_schema[] = {
	OPTIONAL("subject", subject, COUNT, 0),
	REQUIRED("time_ns", time_ns, WHOLE),
	REQUIRED("per_s", per_s, REAL),
	{ 0 },
};
#undef RECORD

#define RECORD struct regulation_result
static const struct field regulation_schema[] = {
	RESULT_TARGET,
	RESULT_MACHINE,
	RESULT_WARNINGS,
	OPTIONAL("experiment", experiment, TEXT_OR_NULL, 0),
	FIELD("cgroup", cgroup, TEXT_OR_NULL, .omitted_if_empty = true),
	OPTIONAL("unit", unit, TEXT, 0),
	OPTIONAL("policy", policy, TEXT, 0),
	OPTIONAL("source", source, TEXT, 0),
	OPTIONAL("model", model, TEXT_OR_NULL, 0),
	OPTIONAL("formula", formula, TEXT_OR_NULL, 0),
	OPTIONAL("limiter", limiter, TEXT_OR_NULL, 0),
	OPTIONAL("period_ns", period_ns, WHOLE, NAN),
	OPTIONAL("burst_ns", burst_ns, WHOLE, NAN),
	OPTIONAL("window_ns", window_ns, WHOLE, NAN),
	OPTIONAL("global_per_s", global_per_s, REAL, NAN),
	OPTIONAL("regulator_cpu", regulator_cpu, WHOLE, NAN),
	OPTIONAL("runtime_ns", runtime_ns, WHOLE, NAN),
	OPTIONAL("longest_gap_ns", longest_gap_ns, WHOLE, NAN),
	OPTIONAL("exit_status", exit_status, WHOLE, NAN),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	RESULT_WORDS,
	LIST("points", points, regulation_point_schema, .is_main = true),
	LIST("subjects", subjects, regulation_subject_schema, .is_main = true),
	LIST("timeline", timeline, regulation_sample_schema, .is_main = true),
	{ 0 },
};
#undef RECORD

const struct result_kind regulate_kind = {
	.name = "regulate",
	.bytes = sizeof(struct regulation_result),
	.schema = regulation_schema,
};

enum regulate_experiment regulation_experiment(const struct regulation_result *regulation)
{
	int experiment = parse_choice(regulation->experiment ?: "", regulate_experiment_names);

	if (!regulation->points.count)
		return REGULATE_EXPERIMENT_NONE;
	return experiment > REGULATE_EXPERIMENT_NONE ? (enum regulate_experiment)experiment :
						       REGULATE_EXPERIMENT_SLOWDOWN;
}
