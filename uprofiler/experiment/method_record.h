/* The part of a result that says how a function was measured, for profile, rank and migrate. */
#pragma once

#include "render/view.h"
#include "result/result.h"

struct build_id {
	char *mapping;
	char *id;
};

typedef VEC(struct build_id) build_id_list;

struct method {
	int64_t call_first, call_last;
	build_id_list build_ids;
	char *backend;
	char *mode;
	bool others_cached; /* in keep mode, only the page under test was ever uncached */
	char *pool, *rest; /* or NULL */
	char *restart;
	char *restart_reason; /* or NULL */
	char *regions;
	char *statistic;
	int64_t cpu;
	bool realtime;
	int64_t seed;
	struct estimate baseline_ns;
	double sweep_ns; /* mean duration of one pass of the evictor, or NAN */
	int64_t trials;
	string_list temporary_files; /* the mappings' names, in the order of their first use */
	char *then; /* "kill" if the program was killed after the call, or NULL */
	int64_t pid; /* the process that bbprof attached to, or 0 */
	double longest_pause_ns; /* that bbprof caused in it */
	char *input; /* the profile that -i named, or NULL */
};

extern const struct field method_schema[];
extern const struct field_ops build_ids_ops;

/* The leading schema fields for a RECORD that has the members "head" and "method". */
#define METHOD_HEADER                                                                       \
	OBJECT("target", head,                                                              \
	       ((const struct field[]){                                                     \
		       REQUIRED("program", head.target.program, TEXT),                      \
		       REQUIRED("function", head.target.function, TEXT),                    \
		       OPTIONAL("call_first", method.call_first, COUNT, 1),                 \
		       OPTIONAL("call_last", method.call_last, COUNT, 1),                   \
		       FIELD("args", head.target.args, WORDS),                              \
		       FIELD("build_ids", method.build_ids, CUSTOM, .ops = &build_ids_ops), \
		       { 0 } })),                                                           \
		RESULT_MACHINE, GROUP(method, method_schema), RESULT_WARNINGS

/* Returns the build ID that @mapping had when it was measured, or NULL. */
const char *method_build_id(const struct method *method, const char *mapping);
/* Returns the name of the mapping with the build ID @id, or NULL. */
const char *method_mapping_of_build(const struct method *method, const char *id);
/* Returns how many calls were measured after the first. */
uint64_t method_more_calls(const struct method *method);
/* Returns whether each trial was another call of the real run. */
bool method_uses_real_calls(const struct method *method);
/* Returns whether baseline_ns is the time with no page cached. */
bool method_baseline_is_uncached(const struct method *method);
/* Returns the regions that --regions selected, as a bit mask of enum region. */
unsigned int method_regions(const struct method *method);

/* Returns "FUNCTION in PROGRAM, call N: TIME", for the caller to free. */
char *method_heading(const struct result *head, const struct method *method);
/* Sets the subject and heading of @view, and adds the target to its command line. */
void method_describe_target(struct view *view, const struct result *head,
			    const struct method *method);
/*
 * Adds --regions, --backend, --mode, --pool and --rest to the command line of @view. @backend and
 * @mode may be NULL.
 */
void method_add_options(struct view *view, const struct method *method, const char *backend,
			const char *mode);
/* Adds a note with the trial count, back end and restart method, followed by @more. */
void method_add_note(struct view *view, const struct method *method, const char *more);
