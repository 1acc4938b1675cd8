#include "commands/inject/result.h"

#include <math.h>

#define RECORD struct injection_point
static const struct field injection_point_schema[] = {
	OPTIONAL("control", control, TEXT, 0),
	OPTIONAL("stage", stage, TEXT, 0),
	REQUIRED("intensity", intensity, REAL),
	OPTIONAL("idles", idles, REAL, NAN),
	OPTIONAL("budget_per_s", budget_per_s, WHOLE, NAN),
	OPTIONAL("injection_rate", injection_rate, REAL, NAN),
	OPTIONAL("target_per_s", target_per_s, WHOLE, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s.value, WHOLE, NAN),
	OPTIONAL("low_bytes_per_s", bytes_per_s.low, WHOLE, NAN),
	OPTIONAL("high_bytes_per_s", bytes_per_s.high, WHOLE, NAN),
	OPTIONAL("events_per_s", events_per_s, REAL, NAN),
	OPTIONAL("peak_bytes_per_s", peak_bytes_per_s, WHOLE, NAN),
	OPTIONAL("task_bytes_per_s", task_bytes_per_s, WHOLE, NAN),
	OPTIONAL("alone_bytes_per_s", alone_bytes_per_s, WHOLE, NAN),
	OPTIONAL("runtime_ns", runtime_ns.value, WHOLE, NAN),
	OPTIONAL("runtime_low_ns", runtime_ns.low, WHOLE, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, WHOLE, NAN),
	OPTIONAL("slowdown", slowdown.value, REAL, NAN),
	OPTIONAL("slowdown_low", slowdown.low, REAL, NAN),
	OPTIONAL("slowdown_high", slowdown.high, REAL, NAN),
	OPTIONAL("kept", kept, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct injection_sample
static const struct field injection_sample_schema[] = {
	REQUIRED("time_ns", time_ns, WHOLE),
	OPTIONAL("intensity", intensity, REAL, NAN),
	OPTIONAL("injection_rate", injection_rate, REAL, NAN),
	OPTIONAL("per_s", per_s, WHOLE, NAN),
	OPTIONAL("runtime_ns", runtime_ns, WHOLE, NAN),
	OPTIONAL("limit_ns", limit_ns, WHOLE, NAN),
	OPTIONAL("calls", calls, COUNT, 0),
	OPTIONAL("late_calls", late_calls, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct injection_result
static const struct field injection_schema[] = {
	RESULT_TARGET,
	RESULT_MACHINE,
	RESULT_WARNINGS,
	OPTIONAL("safe_intensity", safe_intensity, REAL, NAN),
	OPTIONAL("verdict", verdict, TEXT_OR_NULL, 0),
	OPTIONAL("max_slowdown", max_slowdown, REAL, NAN),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("quantile", quantile, REAL, NAN),
	OPTIONAL("cpu", cpu, WHOLE, NAN),
	OPTIONAL("phase_bytes", phase_bytes, WHOLE, NAN),
	OPTIONAL("walk_bytes", walk_bytes, WHOLE, NAN),
	OPTIONAL("pattern", pattern, TEXT_OR_NULL, 0),
	OPTIONAL("injector_op", injector_op, TEXT_OR_NULL, 0),
	OPTIONAL("injector_pattern", injector_pattern, TEXT_OR_NULL, 0),
	OPTIONAL("injector_cpus", injector_cpus, TEXT_OR_NULL, 0),
	OPTIONAL("accesses", accesses, WHOLE, NAN),
	OPTIONAL("period_ns", period_ns, WHOLE, NAN),
	OPTIONAL("window_ns", window_ns, WHOLE, NAN),
	OPTIONAL("source", source, TEXT_OR_NULL, 0),
	OPTIONAL("best_effort", best_effort, TEXT_OR_NULL, 0),
	OPTIONAL("background", background, TEXT_OR_NULL, 0),
	RESULT_WORDS,
	LIST("points", points, injection_point_schema, .is_main = true),
	LIST("timeline", timeline, injection_sample_schema, .is_main = true),
	{ 0 },
};
#undef RECORD

const struct result_kind inject_kind = {
	.name = "inject",
	.bytes = sizeof(struct injection_result),
	.schema = injection_schema,
};
