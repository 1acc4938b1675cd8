/* The result of functions: where a program's CPU time goes, and how often each function is called.
 */
#pragma once

#include "render/view.h"
#include "result/result.h"

struct function_record {
	char *name; /* valid as FUNCTION */
	double share, self_share; /* of the CPU time, with and without the callees */
	double calls, runtime_ns; /* estimates, or NAN */
	int64_t timed_calls;
};

struct function_list {
	struct result head;
	int64_t pid; /* or 0 if bbprof has started the program */
	char *then; /* "kill", or NULL */
	int64_t samples;
	double elapsed_ns, cpu_ns;
	double longest_pause_ns; /* only with a pid */
	char *suggested_function; /* or NULL */
	VEC(struct function_record) functions; /* sorted by share, the largest first */
};

extern const struct result_kind function_list_kind;

void function_list_describe(struct view *view, const struct result *result);
