/* The settings of "bbprof inject", and the checks on them that do not depend on the machine. */
#pragma once

#include "regulator/config.h"
#include "target/target.h"

#define MIN_INTENSITY 1e-5

enum control {
	CONTROL_UNSET,
	CONTROL_VOLUNTARY,
	CONTROL_REGULATED,
	CONTROL_BOTH,
};

/* Ends with NULL. */
extern const char *const control_names[];

/* How strongly the injectors are to run at one point. */
struct level {
	enum {
		LEVEL_INTENSITY,
		LEVEL_SHARE, /* a fraction of the bandwidth at full intensity */
		LEVEL_BYTES_PER_S,
	} kind;
	double value;
	uint32_t accesses; /* A, if the level was given as A:C, or else 0 */
};

/* A member that is 0 gets its default in inject_config_complete(). */
struct inject_config {
	bool sweeps, searches, steers;
	VEC(struct level) levels;
	double bound, quantile;
	uint64_t runs, seed, time_limit_ns;
	bool runs_given;

	struct target_spec target; /* without a program, the task is a memory phase */
	uint64_t phase_bytes, walk_bytes;
	bool random, pattern_given;

	enum control control;
	uint64_t accesses;
	struct stress_spec stress;
	bool stress_random, stress_given;
	enum {
		CLUSTERS_ANY,
		CLUSTERS_WITHIN,
		CLUSTERS_ACROSS,
	} clusters;
	cpu_set_t cpus;
	struct regulation_config regulation; /* only the regulator's own options are set */
	const char *best_effort, *background; /* shell commands, or NULL */
};

/* Checks @config, and fills in the defaults. */
FALLIBLE inject_config_complete(struct inject_config *config);
