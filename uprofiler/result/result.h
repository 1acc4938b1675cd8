/*
 * Defines the header that all results share. Each kind of result has a structure whose first member
 * is a struct result named head, and a struct result_kind that describes that structure.
 */
#pragma once

#include <stdio.h>

#include "result/schema.h"
#include "stats/compare.h"
#include "util/string_list.h"
#include "util/text.h"
#include "util/warning.h"

#define RESULT_VERSION 1

/* What was measured. @program and @function are NULL if there was none. */
struct target_record {
	char *program;
	char *function;
	string_list args;
};

struct machine_record {
	char *cpu;
	char *arch;
	char *kernel;
	int64_t page_bytes;
	bool emulated;
	char *clock;
	double clock_resolution_ns;
};

/* A result owns its strings. An empty result is all zeroes except for its kind. */
struct result {
	const struct result_kind *kind;
	bool complete;
	struct target_record target;
	struct machine_record machine;
	warning_list warnings;
	string_list words; /* the command's arguments as typed, for the kinds that store them */
};

/* Where a result is read from. */
struct result_source {
	const char *path;
	const char *legacy_mode; /* the --mode of a file that does not record it, or NULL */
};

/* The figures by which results about a function's call are compared. Unknown times are NAN. */
struct call_summary {
	struct estimate runtime_ns, cold_ns;
	const char *verdict; /* or NULL */
	const char *costliest; /* the object with the highest cold cost, or NULL */
	int64_t working_set_pages; /* or 0 */
};

struct result_kind {
	const char *name;
	size_t bytes; /* size of the result's structure */
	const struct field *schema; /* describes the whole structure, header included */
	bool may_be_empty; /* a file whose main list has no records is valid */

	/* Each of the following operations may be NULL. */

	/* Validates and sorts a result that has been read from JSON. */
	struct error *(*after_read)(struct result *result, const struct result_source *source);
	/* These detect and read a file format other than JSON. */
	bool (*can_import)(const char *data, size_t bytes);
	struct error *(*import)(struct result *result, const char *data, size_t bytes,
				const struct result_source *source);
	/* Removes the records outside the set of @regions, and returns how many are left. */
	size_t (*keep_regions)(struct result *result, unsigned int regions);
	/* Returns the main figures of a result that has timed a call. */
	struct call_summary (*summarize)(const struct result *result);
	/* Adds extra CSV columns for a @record of the main list. It is NULL for the heading row. */
	void (*add_csv_columns)(const struct result *result, const void *record, json_t *row);
};

extern const struct field target_schema[], machine_schema[], warning_schema[];

/* The fields of the header, for a kind's schema. */
#define RESULT_TARGET \
	OBJECT("target", head.target, target_schema, .omitted_unless = result_has_target)
#define RESULT_MACHINE OBJECT("machine", head.machine, machine_schema)
#define RESULT_WARNINGS LIST("warnings", head.warnings, warning_schema, .on_one_line = true)
#define RESULT_WORDS FIELD("args", head.words, WORDS)

bool result_has_target(const void *result);
/* Frees what a result of any kind owns, and leaves it empty. */
void result_deinit(void *result);
/* Frees a result that result_load_any() has allocated, and sets the pointer to NULL. */
void result_free(struct result **result);
/* Fails unless @result, which was read from @path, is of the given @kind. */
FALLIBLE result_check_kind(const struct result *result, const struct result_kind *kind,
			   const char *path);
NEVER_NULL FALLIBLE result_wrong_kind(const char *path, const char *found,
				      const struct result_kind *wanted);

/* Describes this machine, for a result whose times come from the cycle counter. */
void machine_record_init(struct machine_record *machine, double clock_resolution_ns);
/* Describes this machine, for a result whose times come from CLOCK_MONOTONIC. */
void machine_record_init_monotonic(struct machine_record *machine);
/* Adds a warning if the machine is emulated. */
void machine_record_warn(const struct machine_record *machine, warning_list *warnings);
/* Warns if a CPU quota has throttled bbprof's control group. machine_record_warn() includes it. */
void result_warn_of_quota(warning_list *warnings);
void machine_record_deinit(struct machine_record *machine);
