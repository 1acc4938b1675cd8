#include "commands/inject/result.h"

#include <math.h>

#define RECORD struct injection_result
const struct field injection_schema[] = {
	OPTIONAL("safe_intensity", safe_intensity, REAL, NAN),
	OPTIONAL("verdict", verdict, TEXT_OR_NULL, 0),
	OPTIONAL("max_slowdown", max_slowdown, REAL, NAN),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("quantile", quantile, REAL, NAN),
	OPTIONAL("cpu", cpu, TIME, NAN),
	OPTIONAL("phase_bytes", phase_bytes, TIME, NAN),
	OPTIONAL("walk_bytes", walk_bytes, TIME, NAN),
	OPTIONAL("pattern", pattern, TEXT_OR_NULL, 0),
	OPTIONAL("injector_op", injector_op, TEXT_OR_NULL, 0),
	OPTIONAL("injector_pattern", injector_pattern, TEXT_OR_NULL, 0),
	OPTIONAL("injector_cpus", injector_cpus, TEXT_OR_NULL, 0),
	OPTIONAL("accesses", accesses, TIME, NAN),
	OPTIONAL("period_ns", period_ns, TIME, NAN),
	OPTIONAL("window_ns", window_ns, TIME, NAN),
	OPTIONAL("source", source, TEXT_OR_NULL, 0),
	OPTIONAL("best_effort", best_effort, TEXT_OR_NULL, 0),
	OPTIONAL("background", background, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct injection_point
const struct field injection_point_schema[] = {
	OPTIONAL("control", control, TEXT, 0),
	OPTIONAL("stage", stage, TEXT, 0),
	REQUIRED("intensity", intensity, REAL),
	OPTIONAL("idles", idles, REAL, NAN),
	OPTIONAL("budget_per_s", budget_per_s, TIME, NAN),
	OPTIONAL("injection_rate", injection_rate, REAL, NAN),
	OPTIONAL("target_per_s", target_per_s, TIME, NAN),
	OPTIONAL("bytes_per_s", bytes_per_s.value, TIME, NAN),
	OPTIONAL("low_bytes_per_s", bytes_per_s.low, TIME, NAN),
	OPTIONAL("high_bytes_per_s", bytes_per_s.high, TIME, NAN),
	OPTIONAL("events_per_s", events_per_s, REAL, NAN),
	OPTIONAL("peak_bytes_per_s", peak_bytes_per_s, TIME, NAN),
	OPTIONAL("task_bytes_per_s", task_bytes_per_s, TIME, NAN),
	OPTIONAL("alone_bytes_per_s", alone_bytes_per_s, TIME, NAN),
	OPTIONAL("runtime_ns", runtime_ns.value, TIME, NAN),
	OPTIONAL("runtime_low_ns", runtime_ns.low, TIME, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, TIME, NAN),
	OPTIONAL("slowdown", slowdown.value, REAL, NAN),
	OPTIONAL("slowdown_low", slowdown.low, REAL, NAN),
	OPTIONAL("slowdown_high", slowdown.high, REAL, NAN),
	OPTIONAL("kept", kept, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct injection_moment
const struct field injection_moment_schema[] = {
	REQUIRED("time_ns", time_ns, TIME),
	OPTIONAL("intensity", intensity, REAL, NAN),
	OPTIONAL("injection_rate", injection_rate, REAL, NAN),
	OPTIONAL("per_s", per_s, TIME, NAN),
	OPTIONAL("runtime_ns", runtime_ns, TIME, NAN),
	OPTIONAL("limit_ns", limit_ns, TIME, NAN),
	OPTIONAL("calls", calls, COUNT, 0),
	OPTIONAL("late_calls", late_calls, COUNT, 0),
	{ 0 },
};
