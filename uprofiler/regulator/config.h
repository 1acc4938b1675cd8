/* What "bbprof regulate" was asked for, and the mistakes in it that show on any machine. */
#pragma once

#include "process/child.h"
#include "regulator/regulator.h"

enum regulate_experiment {
	REGULATE_EXPERIMENT_NONE,
	REGULATE_EXPERIMENT_ACCURACY,
	REGULATE_EXPERIMENT_OVERHEAD,
	REGULATE_EXPERIMENT_SLOWDOWN,
	REGULATE_EXPERIMENT_ISOLATION,
};

/* Ends with NULL. */
extern const char *const regulate_experiment_names[];

enum policy {
	POLICY_AUTO,
	POLICY_MEMGUARD,
	POLICY_MEMPOL,
};

enum source {
	SOURCE_AUTO,
	SOURCE_PMU,
	SOURCE_ROI,
	SOURCE_EVENT,
};

/* Each ends with NULL. */
extern const char *const policy_names[], *const source_names[], *const limiter_names[];

struct amount {
	double value; /* 0 for none */
	enum {
		AMOUNT_BYTES,
		AMOUNT_EVENTS,
		AMOUNT_SHARE, /* of what one core reaches in a loop over memory */
	} unit;
};

#define AMOUNT_HELP \
	"a rate from 1B/s to 1TB/s such as 100MB/s; events as in 5M/s; or a share such as 25%"

bool amount_parse(const char *text, struct amount *amount);

/* Zeroes leave a choice to bbprof, but for the core. */
struct regulation_config {
	enum policy policy;
	enum source source;
	const char *event, *model;
	VEC(struct amount) budgets;
	struct amount global;
	VEC(uint64_t) periods_ns;
	uint64_t burst_ns;
	enum limiter limiter;
	cpu_set_t cpus;
	cpu_set_t reserved; /* for a task that the subjects run beside, or empty */
	int regulator_cpu; /* or CPU_ANY */
	bool stressed;
	struct stress_spec stress;
	unsigned int ops; /* a bit for each */
	enum regulate_experiment experiment;
	uint64_t samples, time_limit_ns;
	bool no_proof;
	struct child_spec child; /* its program is NULL for none */
};

enum subjects {
	SUBJECTS_CORES,
	SUBJECTS_PROGRAM,
	SUBJECTS_STRESSORS,
};

#define MEMPOL_MIN_PERIOD_NS (10 * NS_PER_US)
#define MEMGUARD_MIN_PERIOD_NS (KPROFILER_GUARD_LEAST_PERIOD_US * NS_PER_US)

enum subjects regulation_config_subjects(const struct regulation_config *config);
/* The first option that only MemPol has, or NULL. */
const char *regulation_config_needs_mempol(const struct regulation_config *config);
/* As --source takes it, for the caller to free. */
char *regulation_config_source_name(const struct regulation_config *config);
FALLIBLE regulation_config_check(const struct regulation_config *config);
void regulation_config_deinit(struct regulation_config *config);
