/* Resolves a regulation_config for this machine: the policy, the source, and the cores to use. */
#pragma once

#include "regulator/config.h"
#include "regulator/traffic_model.h"
#include "util/warning.h"

/* All zeroes until regulation_plan_init(). */
struct regulation_plan {
	/* A shallow copy that borrows the lists. Its policy and source are never AUTO. */
	struct regulation_config config;
	enum subjects subjects;
	struct cpus cpus; /* cpus.target is the victim's core in the isolation experiment */
	cpu_set_t subject_cpus; /* the cores on which the subjects run */
	cpu_list cores; /* subject_cpus as a list */
	int regulator_cpu; /* CPU_ANY if MemGuard regulates all cores, or if it is not pinned */
	bool shares_core; /* the regulator shares a subject's core */
	bool covers_system; /* ordinary processes have no other core than the subjects' */
	char *cgroup; /* the folder of config.cgroup, or NULL */
	uint64_t period_ns;
	double *full_per_s; /* each core's full speed, as source_selftest_run() measured it */
};

/* The model to count on one core, or on CPU_ANY. */
struct core_model {
	int cpu;
	struct model model;
};

typedef VEC(struct core_model) core_model_list;

FALLIBLE regulation_plan_init(struct regulation_plan *plan, const struct regulation_config *config);
void regulation_plan_deinit(struct regulation_plan *plan);

/* Finds the model to count on @cpu. The source must not be SOURCE_ROI. */
FALLIBLE regulation_plan_model(const struct regulation_plan *plan, int cpu, struct model *model);
/* Returns the number of subjects. A program is one, unless MemGuard regulates its cores. So are a
 * running process and a control group. */
size_t regulation_plan_subject_count(const struct regulation_plan *plan);
/* Returns @amount as a rate in the source's unit, for the subject @index. */
double regulation_plan_rate(const struct regulation_plan *plan, const struct amount *amount,
			    size_t index);
/* Sets @budgets to an array with each subject's rate. The caller frees it. */
FALLIBLE regulation_plan_budgets(const struct regulation_plan *plan, double **budgets);
/*
 * Appends to @models what to count for a thread, which may move to any online core by changing its
 * affinity. That is one model for each PMU, or for each core if the events cannot name their PMU.
 */
FALLIBLE regulation_plan_thread_models(const struct regulation_plan *plan, core_model_list *models);
/* Returns whether the subjects are stressors that count their own bytes, and so never overshoot. */
bool regulation_plan_stops_exactly(const struct regulation_plan *plan);
