/*
 * The shared memory in which instrumented programs publish their counts. It is a file that starts
 * with struct bbprof_segment, and the variable BBPROF_ROI_SEGMENT holds its path. All numbers are
 * little-endian, times are of CLOCK_MONOTONIC, and a record refers to another by its offset.
 * Records are only added, and each has one writer.
 */
#ifndef BBPROF_ROI_LAYOUT_H
#define BBPROF_ROI_LAYOUT_H

#include <stdint.h>

#define BBPROF_SEGMENT_VARIABLE "BBPROF_ROI_SEGMENT"
#define BBPROF_SEGMENT_MAGIC 0x31696f7270626200ULL /* "\0bbproi1" */
#define BBPROF_MOST_EVENTS 8
/* No update of a running count stands for more than twice this. */
#define BBPROF_STEP_BYTES 32768
#define BBPROF_WHOLE_PROGRAM "(program)"

enum bbprof_trouble {
	BBPROF_TROUBLE_FULL = 1, /* a limit was reached, and some counts are lost */
	BBPROF_TROUBLE_EVENTS = 2, /* a thread could not count the events */
};

struct bbprof_segment {
	uint64_t magic;
	uint64_t bytes, used_bytes;
	uint64_t newest; /* record, or 0 */
	uint64_t troubles;
	/* The rest is set before any program starts. */
	uint64_t period; /* one execution in so many is counted */
	uint64_t seed; /* chooses them */
	uint64_t monitored; /* period is 1, and long copies go in steps */
	uint64_t event_count;
	uint64_t events[BBPROF_MOST_EVENTS][32]; /* struct perf_event_attr */
};

enum bbprof_kind {
	BBPROF_PROCESS = 1,
	/* Strings up to an empty one: "+region", "?function" not found, "!function" not counted. */
	BBPROF_NAMES,
	BBPROF_CHART,
	BBPROF_TALLY,
	BBPROF_CONTEXT,
	BBPROF_SHEET,
};

/* Starts each record. A reader skips the kinds that it does not know. */
struct bbprof_record {
	uint64_t older; /* the next in the list, or 0 */
	uint32_t kind;
	uint32_t bytes; /* with this header */
};

struct bbprof_process {
	struct bbprof_record record;
	uint64_t pid;
	uint64_t ended_ns; /* 0 unless it has called exit() */
};

/* One region on one thread. The region's name follows it. An execution is an outermost call. */
struct bbprof_tally {
	struct bbprof_record record;
	uint64_t process, tid, thread; /* unlike tid, that number is not used again */
	uint64_t region; /* a number that holds within the process */
	uint64_t calls, executions;
	uint64_t joins; /* it worked for an execution on another thread */
	uint64_t counted, counted_ns; /* executions and joins that ran with counters */
	uint64_t timed, timed_ns; /* finished executions that ran without, and were timed */
	uint64_t first_ns, last_ns;
	uint64_t open_ns; /* when the execution that is under way began, if it is timed; or 0 */
	uint64_t open_counted;
	uint64_t unwound, unbalanced; /* calls left by an exception or a jump; faulty markers */
	uint64_t outlived; /* threads that it started, and that were running at its end */
	/* When sampling: the running count's growth in the first execution, and in the others. */
	uint64_t sampled, first_bytes;
	double sum_bytes, sum_squares;
	uint64_t events[BBPROF_MOST_EVENTS]; /* in counted executions */
	uint64_t open_events; /* those of the execution that is under way are not in there yet */
};

/* The regions that a thread is in at once: one, and those of the outer context. */
struct bbprof_context {
	struct bbprof_record record;
	uint64_t tally, outer;
};

struct bbprof_range {
	uint64_t start, bytes;
};

/* What one source file's code did in one context. The counters follow it. */
struct bbprof_sheet {
	struct bbprof_record record;
	/* The running count: bytes read and written, but for those of a function's own frame. */
	uint64_t bytes;
	struct bbprof_range heap; /* holds none of the next three */
	struct bbprof_range stack, main_stack, image;
	uint64_t context, chart;
};

/* What a source file's counters mean. Its blocks, its terms and its strings follow it. */
struct bbprof_chart {
	struct bbprof_record record;
	uint32_t blocks, terms;
};

enum bbprof_mix {
	BBPROF_MIX_INSTRUCTIONS,
	BBPROF_MIX_LOADS,
	BBPROF_MIX_STORES,
	BBPROF_MIX_INTEGER, /* arithmetic, by vector element */
	BBPROF_MIX_FLOAT,
	BBPROF_MIX_BRANCHES,
	BBPROF_MIX_ADDED, /* instructions that do the counting */
	BBPROF_MIXES,
};

struct bbprof_block {
	uint32_t function, function_file, function_line; /* names are offsets into the strings */
	uint32_t file, line;
	uint32_t index; /* block 0 is the function's entry */
	uint32_t mix[BBPROF_MIXES]; /* of one execution */
};

enum bbprof_place {
	BBPROF_HEAP,
	BBPROF_STATIC,
	BBPROF_STACK,
	BBPROF_PLACES, /* in a term: the counter has a word for each, in this order */
};

enum bbprof_meaning {
	BBPROF_EXECUTIONS,
	BBPROF_READ,
	BBPROF_WRITTEN,
	BBPROF_UNSEEN, /* calls of the function that the term names */
};

/* A counter, times a weight, is so much of something in a block. */
struct bbprof_term {
	uint32_t block, counter, weight, name;
	uint8_t meaning, place;
	uint16_t words; /* of the counter */
};

#endif
