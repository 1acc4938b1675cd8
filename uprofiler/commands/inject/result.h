/* The result of "bbprof inject". What does not apply is NAN or NULL. */
#pragma once

#include "render/view.h"
#include "result/result.h"
#include "stats/compare.h"

struct injection_point {
	char *control, *stage;
	double intensity, idles, budget_per_s;
	double injection_rate, target_per_s;
	struct estimate bytes_per_s;
	/* Replaces bytes_per_s if a best-effort command is counted in events. */
	double events_per_s;
	double peak_bytes_per_s, task_bytes_per_s, alone_bytes_per_s;
	struct estimate runtime_ns, slowdown;
	double kept; /* the share of the runs within the bound */
	int64_t samples;
};

/* Means over the closed loop's calls in the interval that ends at @time_ns. */
struct injection_sample {
	double time_ns, intensity, injection_rate, per_s;
	double runtime_ns, limit_ns;
	int64_t calls, late_calls;
};

struct injection_result {
	struct result head;
	char *statistic, *verdict;
	double quantile, max_slowdown, safe_intensity;
	double cpu, phase_bytes, walk_bytes;
	char *pattern;
	char *injector_op, *injector_pattern, *injector_cpus;
	double accesses, period_ns, window_ns;
	char *source, *best_effort, *background;
	VEC(struct injection_point) points; /* sorted by control, and then by intensity */
	VEC(struct injection_sample) timeline;
};

extern const struct result_kind inject_kind;

void inject_describe(struct view *view, const struct result *head);
