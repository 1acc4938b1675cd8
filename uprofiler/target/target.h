/* The program and function to measure, and what all of the program's runs have in common. */
#pragma once

#include "arch/counter.h"
#include "memmap/mapping_table.h"
#include "process/standard_streams.h"
#include "ptrace/launch.h"
#include "ptrace/remote.h"
#include "symbols/lookup.h"
#include "util/clock.h"

#define CALL_LONGEST 0

struct restart_ops;

struct target_spec {
	const char *program;
	const char *function;
	char *const *args; /* ends with NULL */
	uint64_t call; /* from 1, or CALL_LONGEST */
	uint64_t more_calls; /* that follow it, and are measured with it */
	const char *events, *phases; /* lists, or NULL */
	bool call_given; /* by the user */
	const struct restart_ops *restart; /* that the user has chosen, or NULL */
	int cpu, helper_cpu;
	cpu_set_t thread_cpus; /* empty to keep all threads on that one core */
	uint64_t timeout_ns;
	bool timeout_given; /* by the user, so that it may end the real run too */
	bool then_kill;
	bool show_output;
	bool names_allocations;
	bool passthrough; /* for one ordinary run, which is not timed */
	const struct startup_env *startup;
	/* Tells the user at once of something about the real run. */
	void (*warn)(const char *message, const char *hint);
};

#define TARGET_SPEC_DEFAULTS                                                                  \
	{                                                                                     \
		.call = 1, .cpu = CPU_ANY, .helper_cpu = CPU_ANY, .timeout_ns = 60 * NS_PER_S \
	}

/* Where the first run found the function. */
struct location {
	bool known;
	unsigned int execs; /* by wrappers, before the program itself */
	mapping_id mapping;
	struct symbol_match finding;
};

struct target {
	struct target_spec spec;
	struct program program;
	struct mapping_table mappings; /* empty for a script, until it has become a program */
	struct location location;
	struct scheduling scheduling;
	struct streams streams;
	descriptor_list inherited;
	struct counter counter;
	struct latency latency;
	bool escaped; /* a call was seen to end without returning */
	bool always_returns; /* up to the last call that is measured */
	const char *way_out; /* of such a call among the measured ones, or NULL */
	bool crowds_helper; /* a thread may use the helper's core */
};

/* Checks all that can be checked without running the program. @target starts as zeroes. */
FALLIBLE target_init(struct target *target, const struct target_spec *spec);
void target_deinit(struct target *target);
/* The program, or NULL until a run has shown whether it is only a wrapper. */
const struct object *target_program(const struct target *target);

/* The part of a stopwatch's time that the stops themselves took. */
double target_overhead_ns(const struct target *target, const struct stopwatch *stopwatch);
/* The rest, which is never less than the counter can resolve. */
double target_elapsed_ns(const struct target *target, const struct stopwatch *stopwatch);
