/* What was asked for, fitted to this machine: its policy, its source, and who runs on which core.
 */
#pragma once

#include "regulator/config.h"
#include "util/warning.h"

/* All zeroes until regulation_plan_init(). */
struct regulation_plan {
	struct regulation_config
		config; /* with a policy and a source, and lists that are borrowed */
	enum subjects subjects;
	struct cpus cpus; /* its target is a victim's core */
	cpu_set_t set; /* of the cores on which the subjects run */
	cpu_list cores;
	int regulator_cpu; /* CPU_ANY if MemGuard has all cores */
	bool crowded; /* the regulator shares a subject's core */
	uint64_t period_ns;
	double *full_per_s; /* what each core reaches, once that is proven */
};

FALLIBLE regulation_plan_init(struct regulation_plan *plan, const struct regulation_config *config);
void regulation_plan_deinit(struct regulation_plan *plan);

/* For any source but SOURCE_ROI. */
FALLIBLE regulation_plan_model(const struct regulation_plan *plan, int cpu, struct model *model);
/* A program is one subject, unless MemGuard regulates its cores. */
size_t regulation_plan_subject_count(const struct regulation_plan *plan);
/* In the source's unit, for the subject @index. */
double regulation_plan_rate(const struct regulation_plan *plan, const struct amount *amount,
			    size_t index);
/* The budget of each subject, for the caller to free. */
FALLIBLE regulation_plan_budgets(const struct regulation_plan *plan, double **budgets);
/* Whether the cores that bbprof may use are of one type. */
bool regulation_plan_is_uniform(const struct regulation_plan *plan);
/* Whether the subjects are stressors that count their own bytes, and so stop at the exact line. */
bool regulation_plan_stops_exactly(const struct regulation_plan *plan);
