/* What "bbprof inject" was asked for, and the mistakes in it that show on any machine. */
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
		LEVEL_SHARE, /* of the bandwidth at full intensity */
		LEVEL_BYTES_PER_S,
	} kind;
	double value;
	uint32_t accesses; /* if it was given as A:C */
};

/* Zeroes leave a choice to bbprof, until inject_config_complete(). */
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
	struct regulation_config regulation; /* of which only the options of the regulator count */
	const char *best_effort, *background; /* or NULL */
};

/* Checks it, and fills in the defaults. */
FALLIBLE inject_config_complete(struct inject_config *config);
