/* Adds up the samples of a process by function, and keeps the timed calls of each. */
#pragma once

#include "commands/functions/stack_sampler.h"
#include "memmap/loaded_objects.h"
#include "symbols/function_at.h"

typedef VEC(double) time_list;

struct function {
	struct object *object;
	uint64_t start; /* the link-time address */
	double cpu_ns, self_ns;
	uint64_t samples, last_sample;
	uint64_t arrivals; /* the samples in which it was new on the stack of a thread */
	size_t depth; /* how many frames it last had below it on the stack */
	entry_list entries; /* those of its sampled clones at which a breakpoint is safe */
	char *name; /* NULL until function_table_name() has found one */

	/* sampling_run() sets these. */
	uint64_t entered; /* the calls that were seen to begin */
	uint64_t turns; /* rises with those calls, and with the waits in which no call began */
	bool is_in_long_call; /* it was on a stack while its entry was watched */
	double watched_ns; /* the time of its timed calls together */
	time_list call_ns, call_cpu_ns;

	/* call_estimates_make() sets these. */
	double timed_cpu_ns; /* the mean CPU time of the timed calls, or 0 */
	double calls, runtime_ns; /* or NAN */
	double polling_ns; /* the part of its CPU time in functions that wait for events */
};

typedef VEC(struct function *) function_refs;

/* A node of the call tree. Nodes refer to each other by index, where 0 is the root, or none. */
struct call_node {
	struct function *function;
	size_t parent, first_child, next_sibling;
	double self_ns;
};

struct code_address {
	const struct object *object;
	uint64_t address;
	struct function *function; /* or NULL */
};

/* The caller sets the first member, and zeroes the rest. */
struct function_table {
	struct run *run;
	struct loaded_objects loaded;
	struct loaded_objects
		previous; /* before the last change, for the samples taken until then */
	uint64_t refreshed_ns; /* when the loader's list was read */
	VEC(struct object *) objects; /* all that were ever loaded, in the loader's order */
	size_t first_objects; /* how many of them were there from the start */
	void *addresses; /* a tsearch() tree of struct code_address */
	function_refs functions;
	VEC(struct call_node) tree;
	uint64_t samples;
	double cpu_ns;
	double unknown_ns; /* the time of the samples with no known function on their stack */
};

/* Reads the loader's list again. The last list stays if that fails, as after the process's end. */
void function_table_refresh(struct function_table *table);
/* Sets *@bias to the load bias of @object, or returns false if it is not loaded any longer. */
bool function_table_bias(const struct function_table *table, const struct object *object,
			 uint64_t *bias);
/*
 * Unwinds the stack of @sample, and adds its time to each function there. *@last_node is where the
 * thread's last whole stack is in the call tree, and is updated.
 */
void function_table_add(struct function_table *table, struct stack_sample *sample,
			size_t *last_node);
/*
 * Returns the functions that are worth listing and have at least @min_samples, by falling time. The
 * caller frees the list.
 */
function_refs function_table_leaders(struct function_table *table, uint64_t min_samples);
/* Names @functions, and removes those that no FUNCTION argument selects. This is slow. */
void function_table_name(const struct function_table *table, function_refs *functions);
bool function_is_in_libc(const struct function *function);
/* Returns the name of the function's symbol, or "". */
const char *function_symbol(const struct function *function);
bool function_is_main(const struct function *function);
void function_table_deinit(struct function_table *table);
