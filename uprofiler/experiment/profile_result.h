/* A profile: the result that says how much each page matters. Other experiments start from it. */
#pragma once

#include "experiment/method.h"
#include "memmap/region.h"
#include "result/read.h"

#define DEFAULT_PROFILE "bbprof-profile.json"

/* What a profile measures beside the time. */
enum meter {
	METER_EVENT,
	METER_PHASE,
	METER_KINDS,
};

struct meter_record {
	char *name;
	struct estimate baseline; /* a count, or a time */
	bool seen; /* the event counted, or the phase was called */
};

/* What a page does to a meter: a count, or a fraction of the whole call's time. */
struct event_delta_record {
	char *name;
	struct estimate change;
	bool significant;
};

typedef VEC(struct event_delta_record) event_delta_list;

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
	event_delta_list effects[METER_KINDS];
};

struct profile {
	struct result head;
	struct method method;
	VEC(struct page_record) pages; /* most important first */
	sample_list controls;
	VEC(struct meter_record) meters[METER_KINDS];
	char *ranked_by; /* the name of one of those, or NULL for the time */
};

#define EMPTY_PROFILE                      \
	{                                  \
		.head.kind = &profile_kind \
	}

extern const struct result_kind profile_kind;

FALLIBLE profile_load(struct profile *profile, const char *path);
/* Points *@profile at @result, and fails if that, from the file @path, is no profile. */
FALLIBLE profile_of(struct result *result, const char *path, struct profile **profile);
/* Whether it came from a file of the original BBProf. */
bool profile_is_legacy(const struct profile *profile);
/* Sorts the pages by the event or phase @name, or by "time". */
FALLIBLE profile_rank_by(struct profile *profile, const char *name);
/* Sorts the pages of a file that was edited. Returns one that is listed twice, or NULL. */
const struct page_record *profile_restore_order(struct profile *profile);

void page_record_deinit(struct page_record *page);
/* Returns what a page counts for in shares: nothing unless it is significant, since it may be
 * noise. */
double page_weight(const struct page_record *page);
/* Returns NULL if @page has no such effect. */
const struct event_delta_record *page_event_delta(const struct page_record *page, enum meter kind,
						  const char *name);
