/* A profile: the result that says how much each page matters. Other experiments start from it. */
#pragma once

#include "experiment/method_record.h"
#include "memmap/region.h"
#include "result/read.h"

#define DEFAULT_PROFILE "bbprof-profile.json"

/* A meter is something that a profile measures besides the time: a perf event or a phase. */
enum meter {
	METER_EVENT,
	METER_PHASE,
	METER_KINDS,
};

struct meter_record {
	char *name;
	struct estimate baseline; /* an event's count, or a phase's time in ns */
	bool seen; /* the event counted, or the phase was called */
};

/* A page's effect on a meter: an event count, or for a phase a fraction of the call's time. */
struct event_delta_record {
	char *name;
	struct estimate change;
	bool significant;
};

typedef VEC(struct event_delta_record) event_delta_list;

struct page_record {
	enum region region;
	char *mapping;
	int64_t offset; /* within the mapping, in pages */
	char *object; /* symbol or allocation site, or NULL */
	int64_t object_offset_bytes;
	struct estimate impact;
	bool significant;
	int64_t group_pages; /* size of the group that it was measured in; 1 if alone */
	int64_t samples;
	double min_ns, mean_ns, max_ns; /* NAN if the page has no times of its own */
	struct estimate cycles; /* mean, min and max cycles from the original BBProf, or zeroes */
	sample_list trials;
	event_delta_list deltas[METER_KINDS];
};

struct object_record {
	char *name;
	enum region region;
	int64_t pages;
	struct estimate cold_cost_ns; /* the time added when this object alone starts cold */
	bool significant;
	char *source; /* where a significant variable is declared, as "FILE:LINE"; or NULL */
};

typedef VEC(struct object_record) object_list;

extern const struct field object_schema[];

/* Returns the object's name, with its place in the source if that is known. The caller frees it. */
char *object_record_label(const struct object_record *object);

/* What it costs the call to start cold. It was measured if warm_ns.value is above 0. */
struct cold_start {
	struct estimate warm_ns, cold_ns; /* with no page evicted, and with all */
	int64_t syscalls;
	double syscall_share; /* of the call's time */
	int64_t page_faults; /* on memory that the call is the first to touch */
	double page_fault_ns; /* an estimate of their time, which no other time includes */
};

enum verdict {
	VERDICT_UNRECORDED,
	VERDICT_FOUND,
	VERDICT_NOTHING,
	VERDICT_INCONCLUSIVE,
};

struct profile {
	struct result head;
	struct method method;
	enum verdict verdict;
	struct cold_start cold;
	object_list objects; /* costliest first */
	VEC(struct page_record) pages; /* most important first */
	sample_list controls; /* the baseline trials */
	VEC(struct meter_record) meters[METER_KINDS];
	char *ranked_by; /* name of the meter that orders the pages, or NULL for the time */
};

#define EMPTY_PROFILE                      \
	{                                  \
		.head.kind = &profile_kind \
	}

extern const struct result_kind profile_kind;

FALLIBLE profile_load(struct profile *profile, const char *path);
/* Casts @result to *@profile. Fails if @result, which was read from @path, is not a profile. */
FALLIBLE profile_of(struct result *result, const char *path, struct profile **profile);
/* Returns whether @profile was imported from a file of the original BBProf. */
bool profile_is_legacy(const struct profile *profile);
/* Returns whether the profile has the call's warm and cold times. */
bool profile_has_cold_start(const void *profile);
/* Returns whether the pages' impacts are costs of a cold start, and not of never being cached. */
bool profile_pages_start_cold(const struct profile *profile);
void profile_sort_objects(struct profile *profile);
/* Sorts the pages by the event or phase @name, or by "time". */
FALLIBLE profile_rank_by(struct profile *profile, const char *name);
/*
 * Sorts the pages if an edit of the file left them out of order. Returns a page that is listed
 * twice, or NULL.
 */
const struct page_record *profile_restore_order(struct profile *profile);

/*
 * Returns a page's weight in shares of the total impact: its impact if that is positive and
 * significant, and otherwise 0, because it may be noise.
 */
double page_weight(const struct page_record *page);
/* Returns the effect of @page on the meter @name, or NULL if it has none. */
const struct event_delta_record *page_event_delta(const struct page_record *page, enum meter kind,
						  const char *name);
