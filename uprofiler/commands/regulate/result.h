/* The result of "bbprof regulate". Rates are in the result's unit; what does not apply is NAN. */
#pragma once

#include "regulator/config.h"
#include "render/view.h"
#include "result/result.h"
#include "stats/compare.h"

struct regulation_subject {
	double cpu, pid;
	char *op; /* a stressor's operation, or NULL */
	double budget_per_s, achieved_per_s, worst_per_s;
	double total;
	double bytes_per_s; /* a stressor's bandwidth, by its own count */
	double throttled_ns;
	int64_t throttles;
};

/* One point of an experiment. If it has neither a budget nor a period, it ran unregulated. */
struct regulation_point {
	char *op; /* or NULL */
	double budget_per_s, period_ns;
	bool interfered;
	struct estimate achieved_per_s, bytes_per_s, runtime_ns, slowdown;
	int64_t samples;
};

/* A subject's mean rate over the interval that ends at @time_ns. */
struct regulation_sample {
	int64_t subject;
	double time_ns, per_s;
};

struct regulation_result {
	struct result head;
	char *experiment, *unit, *policy, *source, *model, *formula, *limiter, *statistic;
	char *cgroup; /* the folder of the regulated control group, or NULL */
	double period_ns, burst_ns, window_ns, global_per_s, regulator_cpu;
	double runtime_ns, longest_gap_ns, exit_status;
	VEC(struct regulation_subject) subjects;
	VEC(struct regulation_point) points;
	VEC(struct regulation_sample) timeline;
};

extern const struct result_kind regulate_kind;

void regulate_describe(struct view *view, const struct result *head);

/* Returns the result's experiment. An unknown name counts as REGULATE_EXPERIMENT_SLOWDOWN. */
enum regulate_experiment regulation_experiment(const struct regulation_result *regulation);
