/* What an experiment found, as it is saved. All strings are valid UTF-8, and owned. */
#pragma once

#include <stdint.h>

#include "commands/counters/result.h"
#include "commands/inject/result.h"
#include "commands/regulate/result.h"
#include "commands/roi/result.h"
#include "membench_result/membench_result.h"
#include "memmap/region.h"
#include "stats/compare.h"
#include "util/error.h"
#include "util/text.h"
#include "util/warning.h"

#define RESULT_VERSION 1

enum result_kind {
	RESULT_PROFILE,
	RESULT_RANK,
	RESULT_MIGRATE,
	RESULT_MEMBENCH,
	RESULT_ROI,
	RESULT_COUNTERS,
	RESULT_REGULATE,
	RESULT_INJECT,
	RESULT_KINDS,
};

/* Ends with NULL. */
extern const char *const result_kind_names[];

struct build_id {
	char *mapping;
	char *id;
};

typedef VEC(char *) word_list;

struct target_record {
	char *program;
	char *function;
	word_list args;
	int64_t call_first, call_last;
	VEC(struct build_id) build_ids;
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

/* What a profile measures beside the time. */
enum meter {
	METER_EVENT,
	METER_PHASE,
	METER_KINDS,
};

/* The keys of their lists. */
extern const char *const meter_keys[METER_KINDS];

struct meter_record {
	char *name;
	struct estimate baseline; /* a count, or a time */
	bool seen; /* the event counted, or the phase was called */
};

/* What a page does to a meter: a count, or a fraction of the whole call's time. */
struct effect_record {
	char *name;
	struct estimate change;
	bool significant;
};

typedef VEC(struct effect_record) effect_list;

struct page_record {
	enum region region;
	char *mapping;
	int64_t offset;
	char *object; /* or NULL */
	int64_t object_offset_bytes;
	struct estimate impact;
	bool significant;
	int64_t group_pages;
	int64_t samples;
	double min_ns, mean_ns, max_ns; /* NAN if the page has no times of its own */
	struct estimate cycles; /* the mean, least and most of the original BBProf, or zeroes */
	sample_list trials;
	effect_list effects[METER_KINDS];
};

struct call_record {
	int64_t call;
	double runtime_ns;
};

typedef VEC(struct call_record) call_record_list;

struct point_record {
	int64_t pages;
	struct estimate runtime_ns;
	int64_t samples;
};

enum sweep {
	SWEEP_NONE,
	SWEEP_PAGES,
	SWEEP_COLORS,
	SWEEP_SIZE,
};

/* Ends with NULL. */
extern const char *const sweep_names[];

struct scenario_record {
	int64_t pages;
	char *pool;
	bool interfered;
	struct estimate runtime_ns, max_ns;
	struct estimate change; /* from its baseline, and an interfered baseline's from solo */
	bool significant;
	char *moved; /* whose pages those are: "target", "stressors" or NULL */
	char *rest, *interfere_pool; /* or NULL */
	int64_t stressor_bytes;
	int64_t colors;
	int64_t unmoved_pages;
	int64_t samples;
};

struct unmoved_record {
	enum region region;
	char *mapping;
	int64_t offset;
	char *reason;
	double share; /* of the trials that were to move it */
};

/* All zeroes is an empty result. */
struct result {
	enum result_kind kind;
	bool complete;
	struct target_record target;
	struct machine_record machine;
	char *backend;
	char *mode;
	char *pool, *rest; /* or NULL */
	char *restart;
	char *restart_reason; /* or NULL */
	char *regions;
	char *statistic;
	int64_t cpu;
	bool realtime;
	int64_t seed;
	struct estimate baseline_ns;
	double sweep_ns; /* or NAN */
	int64_t trials;
	warning_list warnings;

	/* A profile. */
	VEC(struct page_record) pages; /* most important first */
	sample_list controls;
	VEC(struct meter_record) meters[METER_KINDS];
	char *ranked_by; /* the name of one of those, or NULL for the time */

	/* A ranking curve. */
	VEC(struct point_record) points; /* by pages */
	int64_t working_set_pages, working_set_low_pages, working_set_high_pages;
	bool reversed;

	/* A what-if experiment. Its strings may be NULL. */
	VEC(struct scenario_record) scenarios;
	VEC(struct unmoved_record) unmoved;
	char *verdict, *summary;
	char *sweep;
	char *stressor_op;
	int64_t stressors;
	char *color_conflict;

	/* A memory benchmark, which has no target. */
	struct bench_result bench;

	/* The traffic of regions. Its target has no function. */
	struct traffic_result traffic;

	word_list words; /* as typed after the command, for a benchmark and the kinds below */

	/* The kinds that result/form.h describes. Their target may lack its names. */
	struct counters_result counters;
	struct regulation_result regulation;
	struct injection_result injection;
};

/* Appends valid copies of @words, which ends with NULL. */
void word_list_add(word_list *list, char *const *words);
void word_list_deinit(word_list *list);
void page_record_deinit(struct page_record *page);
void result_deinit(struct result *result);

void machine_record_init(struct machine_record *machine, double clock_resolution_ns);
/* For a result whose times are by clock_shared_ns(). */
void machine_record_init_shared(struct machine_record *machine);
/* Of an emulator. */
void machine_record_warn(const struct machine_record *machine, warning_list *warnings);
void machine_record_deinit(struct machine_record *machine);

/* Whether it measured a function, with a back end. */
bool result_has_function(const struct result *result);
/* Fails unless @result, from the file @name, is of that @kind. */
FALLIBLE result_check_kind(const struct result *result, enum result_kind kind, const char *name);
/* Whether it came from a file of the original BBProf. */
bool result_is_legacy(const struct result *result);
/* What a page counts for in shares: nothing unless it is significant, since it may be noise. */
double page_weight(const struct page_record *page);

/* NULL if @page has no such effect. */
const struct effect_record *page_effect(const struct page_record *page, enum meter kind,
					const char *name);
/* Sorts a profile's pages by the event or phase @name, or by "time". */
FALLIBLE result_rank_by(struct result *profile, const char *name);
/* Sorts the pages of a file that was edited. Returns one that is listed twice, or NULL. */
const struct page_record *result_restore_order(struct result *profile);

/* The build of @mapping that was measured, or NULL. */
const char *result_build_id(const struct result *result, const char *mapping);
/* The mapping whose build was @id, or NULL. */
const char *result_mapping_of_build(const struct result *result, const char *id);

/* How many calls were measured after the first. */
uint64_t result_more_calls(const struct result *result);
/* "3", or "10-50". */
struct label result_calls(const struct result *result);
/* The regions that @result was asked to cover. */
unsigned int result_regions(const struct result *result);
/* What the call takes with all of a ranking curve's pages cached. */
double result_cached_ns(const struct result *rank);
enum sweep result_sweep(const struct result *result);

bool scenario_is_baseline(const struct scenario_record *point);
/* What was placed where, for the caller to free. */
char *scenario_name(const struct scenario_record *point);

void result_write(const struct result *result, FILE *file);
/* With @keep_old, the file that is replaced stays as PATH.old. */
FALLIBLE result_save(const struct result *result, const char *path, bool keep_old);
/* @result starts as zeroes, and needs result_deinit() even after a failure. */
FALLIBLE result_load(struct result *result, const char *path);
/* The same, where a profile of the original BBProf was measured in @mode, unless that is NULL. */
FALLIBLE result_load_in_mode(struct result *result, const char *path, const char *mode);
#define RESULT_FOREIGN_HINT "name a file that bbprof wrote, such as bbprof-profile.json"
NEVER_NULL FALLIBLE result_foreign(const char *name);
/* As result_load(), for JSON, from @bytes of @text with a NUL after them. @name is for messages. */
FALLIBLE result_parse(struct result *result, const char *text, size_t bytes, const char *name);
