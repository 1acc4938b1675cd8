/* Describes the program and function to measure, and holds the state that all its runs share. */
#pragma once

#include "arch/time_counter.h"
#include "memmap/mapping_table.h"
#include "process/standard_streams.h"
#include "ptrace/launch.h"
#include "ptrace/remote_call.h"
#include "symbols/lookup.h"
#include "util/clock.h"

#define CALL_LONGEST 0

struct restart_ops;
struct run_observer;

struct target_spec {
	const char *program; /* NULL with @pid, until target_init() */
	const char *function; /* or WHOLE_RUN */
	char *const *args; /* ends with NULL */
	uint64_t call; /* the number of the call to measure, from 1, or CALL_LONGEST */
	pid_t pid; /* the running process to attach to, or 0 */
	uint64_t more_calls; /* how many following calls are measured along with it */
	const char *events, *phases; /* comma-separated lists, or NULL */
	bool call_given; /* the user gave --call */
	const struct restart_ops *restart; /* the method given with --restart, or NULL */
	bool may_go_live; /* no option rules out live trials as the default */
	uint64_t max_pause_ns; /* the time for reading and flushing pages in a live trial, or 0 */
	int cpu, helper_cpu;
	cpu_set_t thread_cpus; /* cores for the program's threads; if empty, they all share @cpu */
	uint64_t timeout_ns;
	bool timeout_given; /* the user gave --timeout, so it limits the real run too */
	bool then_kill;
	bool show_output;
	bool names_allocations; /* name heap and stack pages after the code that allocated them */
	bool passthrough; /* run the program once, untimed, with its own streams and scheduling */
	enum launch_layout layout;
	const struct startup_env *startup;
	/* Shows a warning about the real run at once, without waiting for the result. */
	void (*warn)(const char *message, const char *hint);
};

#define TARGET_SPEC_DEFAULTS                                                                  \
	{                                                                                     \
		.call = 1, .cpu = CPU_ANY, .helper_cpu = CPU_ANY, .timeout_ns = 60 * NS_PER_S \
	}

/* Where the first run found the function. */
struct location {
	bool known;
	unsigned int execs; /* the number of execs by wrappers before the program itself starts */
	mapping_id mapping;
	struct symbol_match match;
};

struct target {
	struct target_spec spec;
	struct program program;
	struct mapping_table mappings; /* empty for a script, until it has exec'd a program */
	struct location location;
	struct scheduling scheduling;
	struct streams streams;
	descriptor_list inherited; /* descriptors that every run inherits from bbprof */
	struct time_counter counter;
	struct latency latency;
	/* Receives the events of each run from its first instruction on. It may be NULL. */
	const struct run_observer *launch_observer;
	bool saw_nonlocal_exit; /* a call was seen to end without returning */
	bool always_returns; /* all calls up to the last measured one return normally */
	const char *nonlocal_exit_name; /* how a measured call ended without returning, or NULL */
	const char
		*fiber_switch; /* the function by which a measured call switched fibers, or NULL */
	int trial_status; /* the exit status of the last trial of a whole run */
	bool starts_children; /* a trial of a whole run has started a process */
	bool follows_forks; /* the function is called only in a forked process */
	bool crowds_helper; /* a thread of the program may run on the helper's core */
};

/* Sets up a zeroed @target, and checks all that can be checked without running the program. */
FALLIBLE target_init(struct target *target, const struct target_spec *spec);
void target_deinit(struct target *target);
/* Returns the program's ELF object, or NULL until a run has shown whether it is only a wrapper. */
const struct object *target_program(const struct target *target);

/* A call is too short to be measured unless it takes so many times the overhead of tracing it. */
#define MIN_CALL_PER_OVERHEAD 5

/* Returns the part of a stopwatch's time that the ptrace stops themselves took. */
double target_overhead_ns(const struct target *target, const struct stopwatch *stopwatch);
/* Returns a stopwatch's time less that overhead, but at least the counter's resolution. */
double target_elapsed_ns(const struct target *target, const struct stopwatch *stopwatch);
