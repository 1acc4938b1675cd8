#include "commands/functions/result.h"

#define RECORD struct function_record
static const struct field function_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("share", share, REAL),
	OPTIONAL("self_share", self_share, REAL, NAN),
	OPTIONAL("calls", calls, WHOLE, NAN),
	OPTIONAL("runtime_ns", runtime_ns, WHOLE, NAN),
	OPTIONAL("timed_calls", timed_calls, COUNT, 0),
	{ 0 },
};
#undef RECORD

static const char *check_function(const void *record)
{
	const struct function_record *function = record;

	return function->share >= 0 && function->share <= 1 ? NULL : "share";
}

static bool has_pid(const void *list)
{
	return ((const struct function_list *)list)->pid;
}

#define RECORD struct function_list
static const struct field function_list_schema[] = {
	RESULT_TARGET,
	RESULT_MACHINE,
	OPTIONAL("pid", pid, COUNT, 0, .omitted_unless = has_pid),
	OPTIONAL("longest_pause_ns", longest_pause_ns, WHOLE, NAN, .omitted_unless = has_pid),
	FIELD("then", then, TEXT_OR_NULL, .omitted_if_empty = true),
	OPTIONAL("samples", samples, COUNT, 0),
	REQUIRED("elapsed_ns", elapsed_ns, WHOLE),
	REQUIRED("cpu_ns", cpu_ns, WHOLE),
	FIELD("suggested_function", suggested_function, TEXT_OR_NULL),
	RESULT_WARNINGS,
	LIST("functions", functions, function_schema, .is_main = true, .check = check_function),
	{ 0 },
};
#undef RECORD

const struct result_kind function_list_kind = {
	.name = "functions",
	.bytes = sizeof(struct function_list),
	.schema = function_list_schema,
};
