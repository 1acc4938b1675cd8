/* What was asked for, fitted to this machine: its policy, its source, and who runs on which core.
 */
#pragma once

#include "regulator/config.h"
#include "util/warning.h"

/* All zeroes until setup_init(). */
struct setup {
	struct mandate mandate; /* with a policy and a source, and lists that are borrowed */
	enum subjects subjects;
	struct cpus cpus; /* its target is a victim's core */
	cpu_set_t set; /* of the cores on which the subjects run */
	cpu_list cores;
	int regulator_cpu; /* CPU_ANY if MemGuard has all cores */
	bool crowded; /* the regulator shares a subject's core */
	uint64_t period_ns;
	double *full_per_s; /* what each core reaches, once that is proven */
};

FALLIBLE setup_init(struct setup *setup, const struct mandate *mandate);
void setup_deinit(struct setup *setup);

/* For any source but SOURCE_ROI. */
FALLIBLE setup_model(const struct setup *setup, int cpu, struct model *model);
/* A program is one subject, unless MemGuard regulates its cores. */
size_t setup_subject_count(const struct setup *setup);
/* In the source's unit, for the subject @index. */
double setup_rate(const struct setup *setup, const struct amount *amount, size_t index);
/* The budget of each subject, for the caller to free. */
FALLIBLE setup_budgets(const struct setup *setup, double **budgets);
/* Whether the cores that bbprof may use are of one type. */
bool setup_is_uniform(const struct setup *setup);
/* Whether the subjects are stressors that count their own bytes, and so stop at the exact line. */
bool setup_stops_exactly(const struct setup *setup);
