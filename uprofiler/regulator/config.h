/* The settings of "bbprof regulate", and the checks on them that do not depend on the machine. */
#pragma once

#include "process/untimed_child.h"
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

/* A budget as the user gave it: a rate per second, or a share of full speed. */
struct amount {
	double value; /* 0 if not given */
	enum {
		AMOUNT_BYTES,
		AMOUNT_EVENTS,
		/* A fraction of the rate that one core reaches in a loop over memory. */
		AMOUNT_SHARE,
	} unit;
};

#define AMOUNT_HELP \
	"a rate from 1B/s to 1TB/s such as 100MB/s; events as in 5M/s; or a share such as 25%"

bool amount_parse(const char *text, struct amount *amount);

/* A member that is 0 gets its default. The exception is regulator_cpu, which takes CPU_ANY. */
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
	cpu_set_t reserved; /* cores kept free for a critical task; may be empty */
	int regulator_cpu; /* or CPU_ANY */
	bool stressed; /* stressors were asked for, as by --interfere */
	struct stress_spec stress;
	unsigned int ops; /* bit mask of enum kprofiler_op, from --op */
	enum regulate_experiment experiment;
	uint64_t samples, time_limit_ns;
	bool no_proof; /* --no-proof: do not require the source to pass its self-test */
	struct child_spec child; /* child.program is NULL if there is no program */
	pid_t pid; /* a running process, from --pid */
	const char *cgroup; /* a control group, as the user named it */
};

/* What kind of thing is regulated. */
enum subjects {
	SUBJECTS_CORES,
	SUBJECTS_PROGRAM,
	SUBJECTS_STRESSORS,
	SUBJECTS_ATTACHED, /* a running process, or a control group */
};

#define MEMPOL_MIN_PERIOD_NS (10 * NS_PER_US)
#define MEMGUARD_MIN_PERIOD_NS (KPROFILER_GUARD_LEAST_PERIOD_US * NS_PER_US)

enum subjects regulation_config_subjects(const struct regulation_config *config);
/* Returns the first of the given options that only MemPol supports, or NULL. */
const char *regulation_config_needs_mempol(const struct regulation_config *config);
/* Returns the source in the syntax of --source. The caller frees it. */
char *regulation_config_source_name(const struct regulation_config *config);
FALLIBLE regulation_config_check(const struct regulation_config *config);
void regulation_config_deinit(struct regulation_config *config);
