/* The result of "bbprof roi": what each code region read and wrote. */
#pragma once

#include "bbprof/roi_layout.h"
#include "render/view.h"
#include "result/result.h"
#include "util/vec.h"

/* The unit that one record, or one row of a table, describes. */
enum breakdown {
	BREAKDOWN_REGION,
	BREAKDOWN_THREAD,
	BREAKDOWN_FUNCTION,
	BREAKDOWN_BLOCK,
	BREAKDOWNS,
};

/* The values of --by, indexed by enum breakdown. Ends with NULL. */
extern const char *const breakdown_names[];

/* Bytes by kind of memory, the instruction mix, and the calls whose traffic is not counted. */
struct traffic_sums {
	double read[BBPROF_PLACES], written[BBPROF_PLACES];
	double mix[BBPROF_MIXES];
	double unseen_calls;
};

/*
 * The traffic of a region, or of one thread, function or basic block within it. A figure that does
 * not apply is NAN.
 */
struct traffic_record {
	char *name; /* the region's or the function's name; NULL for a thread */
	char *region, *file;
	int64_t line, block, pid, tid, threads;
	double calls, counted_calls;
	struct traffic_sums sums;
	double bytes_read, bytes_written; /* excluding the stack */
	double bytes_low, bytes_high; /* 95% confidence interval of bytes_read + bytes_written */
	/* The time with and without the correction for counting, and the sum over all threads. */
	double time_ns, raw_time_ns, thread_time_ns;
	double bytes_per_s, ops_per_byte;
	char *bound; /* "bandwidth", "latency", "cache" or "neither"; NULL if not classified */
	double memory_share; /* bytes_per_s as a fraction of what memory can deliver */
};

/* A count within a region: of the calls of an uninstrumented function, or of a perf event. */
struct traffic_count {
	char *region, *name;
	char *caller; /* NULL for an event */
	double count;
};

/* A region's bandwidth in the interval of the timeline that ends at @time_ns. */
struct traffic_sample {
	char *region;
	double time_ns, bytes_per_s;
};

typedef VEC(struct traffic_record) traffic_list;
typedef VEC(struct traffic_count) traffic_count_list;

struct traffic_result {
	struct result head;
	int64_t period, exit_status;
	int64_t seed;
	double runtime_ns;
	char *membench; /* the result of membench that the regions were compared with, or NULL */
	double memory_bytes_per_s;
	traffic_list lists[BREAKDOWNS]; /* each sorted by descending bytes */
	traffic_count_list unseen, events;
	VEC(struct traffic_sample) timeline;
};

#define EMPTY_TRAFFIC                  \
	{                              \
		.head.kind = &roi_kind \
	}

extern const struct result_kind roi_kind;

void roi_describe(struct view *view, const struct result *head);

/* Adds @more * @scale to @sums. */
void traffic_sums_add(struct traffic_sums *sums, const struct traffic_sums *more, double scale);
/* Returns the bytes read plus the bytes written, excluding the stack. */
double traffic_bytes(const struct traffic_record *record);
/* Computes the bytes, the bandwidth and ops_per_byte from the record's sums and time_ns. */
void traffic_record_derive(struct traffic_record *record);
void traffic_record_deinit(void *record);
void traffic_count_deinit(struct traffic_count *note);
