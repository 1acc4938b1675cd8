/* The records of what code regions read and wrote. */
#pragma once

#include "bbprof/roi_layout.h"
#include "render/view.h"
#include "result/result.h"
#include "util/vec.h"

/* What a row stands for. */
enum breakdown {
	BREAKDOWN_REGION,
	BREAKDOWN_THREAD,
	BREAKDOWN_FUNCTION,
	BREAKDOWN_BLOCK,
	BREAKDOWNS,
};

/* Ends with NULL. */
extern const char *const breakdown_names[];

struct traffic_sums {
	double read[BBPROF_PLACES], written[BBPROF_PLACES];
	double mix[BBPROF_MIXES];
	double unseen_calls;
};

/* A region, or a thread's, a function's or a block's part of it. What does not apply is NAN. */
struct traffic_record {
	char *name; /* of the region or the function; NULL for a thread */
	char *region, *file;
	int64_t line, block, pid, tid, threads;
	double calls, counted_calls;
	struct traffic_sums sums;
	double bytes_read, bytes_written; /* without the stack */
	double bytes_low, bytes_high; /* of those two together */
	double time_ns, raw_time_ns, thread_time_ns;
	double bytes_per_s, ops_per_byte;
	char *bound; /* or NULL */
	double memory_share;
};

/* Calls of a function that could not be seen into, or the count of a perf event. */
struct traffic_note {
	char *region, *name;
	char *caller; /* or NULL */
	double count;
};

/* The stretch of a timeline that ends at @time_ns. */
struct traffic_sample {
	char *region;
	double time_ns, bytes_per_s;
};

typedef VEC(struct traffic_record) traffic_list;
typedef VEC(struct traffic_note) traffic_note_list;

struct traffic_result {
	struct result head;
	int64_t period, exit_status;
	int64_t seed;
	double runtime_ns;
	char *membench; /* the file that it was compared with, or NULL */
	double memory_bytes_per_s;
	traffic_list lists[BREAKDOWNS]; /* each with the most bytes first */
	traffic_note_list unseen, events;
	VEC(struct traffic_sample) timeline;
};

#define EMPTY_TRAFFIC                  \
	{                              \
		.head.kind = &roi_kind \
	}

extern const struct result_kind roi_kind;

void roi_describe(struct view *view, const struct result *head);

void traffic_sums_add(struct traffic_sums *sums, const struct traffic_sums *more, double scale);
/* Read and written, without the stack. */
double traffic_bytes(const struct traffic_record *record);
/* Sets what follows from the sums and the time. */
void traffic_record_derive(struct traffic_record *record);
void traffic_record_deinit(void *record);
void traffic_note_deinit(struct traffic_note *note);
