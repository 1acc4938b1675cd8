#include "commands/functions/result_builder.h"

#include "commands/functions/call_estimates.h"

#define FEW_SAMPLES 50
#define MAX_UNKNOWN_SHARE 0.1

static struct error *explain_empty(const struct function_table *table)
{
	const struct target_spec *spec = &table->run->target->spec;

	if (table->samples >= FEW_SAMPLES)
		return error_new(STATUS_FAILED,
				 "use a build with symbols; code that is generated at run time "
				 "cannot be listed",
				 "%s spent its time in no known function", spec->program);
	if (spec->pid)
		return error_new(STATUS_FAILED,
				 "give it work meanwhile, or a longer --time-limit; if its "
				 "children do the work, name one of them",
				 "process %d was idle whenever it was sampled", spec->pid);
	return error_new(STATUS_FAILED,
			 "give it more work, and check the arguments after --; if a child process "
			 "does the work, attach to that with -p",
			 "%s used too little CPU time to be sampled", spec->program);
}

static void add_warnings(struct function_list *list, const struct function_table *table)
{
	warning_list *warnings = &list->head.warnings;

	machine_record_warn(&list->head.machine, warnings);
	if (table->samples < FEW_SAMPLES)
		warning_add(warnings, "few_stack_samples",
			    list->pid ? "give it more work, or a longer --time-limit" :
					"give it more work",
			    "the shares are rough, since they rest on %s",
			    text_count(table->samples, "sample").text);
	if (table->unknown_ns > MAX_UNKNOWN_SHARE * table->cpu_ns)
		warning_add(warnings, "unknown_code",
			    "use a build with symbols; code that is generated at run time cannot "
			    "be listed",
			    "%.0f%% of the time was spent in no known function",
			    100 * table->unknown_ns / table->cpu_ns);
	if (!debug_is_built)
		warning_add(
			warnings, "no_callers", "install libdw-dev, and build bbprof again",
			"this bbprof was built without libdw, so no share includes the callees");
}

static void describe_target(struct function_list *list, const struct sampling *sampling)
{
	const struct target *target = sampling->table.run->target;

	list->head.target.program = text_utf8(target->spec.program);
	string_list_add(&list->head.target.args, target->spec.args);
	machine_record_init(&list->head.machine, target->counter.resolution_ns);
	list->pid = target->spec.pid;
	list->then = target->spec.then_kill ? xstrdup("kill") : NULL;
	list->longest_pause_ns = sampling->live->longest_pause_ns;
}

struct error *function_list_build(struct function_list *list, struct sampling *sampling)
{
	struct function_table *table = &sampling->table;
	function_refs leaders AUTO_VEC = function_table_leaders(table, 1);
	bool has_ended = !table->run->target->spec.pid && table->run->end.kind == EVENT_EXITED;

	function_table_name(table, &leaders);
	if (!leaders.count)
		return explain_empty(table);
	describe_target(list, sampling);
	list->samples = (int64_t)table->samples;
	list->elapsed_ns = (double)sampling->elapsed_ns;
	list->cpu_ns = table->cpu_ns;
	call_estimates_make(table);
	vec_each(at, &leaders) {
		const struct function *function = *at;

		vec_push(&list->functions, text_utf8(function->name),
			 function->cpu_ns / table->cpu_ns, function->self_ns / table->cpu_ns,
			 function->calls, function->runtime_ns, (int64_t)function->call_ns.count);
	}

	const struct function *best = call_estimates_suggest(&leaders, has_ended);

	list->suggested_function = best ? text_utf8(best->name) : NULL;
	add_warnings(list, table);
	return NULL;
}
