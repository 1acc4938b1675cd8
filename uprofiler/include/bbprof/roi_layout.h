/*
 * The layout of the segment: the shared memory in which instrumented programs publish their counts.
 * It is a file that starts with struct bbprof_segment, and the environment variable
 * BBPROF_ROI_SEGMENT holds its path. All numbers are little-endian, times come from
 * CLOCK_MONOTONIC, and a record refers to another by its offset in the file. Records are never
 * removed, and each has one writer.
 *
 * The main records are:
 *   tally    the calls, times and perf events of one code region on one thread
 *   context  a set of code regions that are open at once on one thread
 *   sheet    the counters of one source file in one context
 *   chart    the metadata that says what the counters of one source file mean
 *
 * An "execution" of a region is an outermost call, so recursive calls belong to one execution. A
 * "running count" is a total of bytes that is kept current while the program runs.
 *
 * Another program can read the counts with no lock. It maps the file, checks "magic", and follows
 * "newest" and then each record's "older". The sum of the sheets' "bytes" is the traffic so far,
 * and a sheet's "context" leads to the tallies of its regions. If "monitored" is set, every call is
 * counted, and each thread updates a running count at least every 64 KiB.
 */
#ifndef BBPROF_ROI_LAYOUT_H
#define BBPROF_ROI_LAYOUT_H

#include <stdint.h>

#define BBPROF_SEGMENT_VARIABLE "BBPROF_ROI_SEGMENT"
#define BBPROF_SEGMENT_MAGIC 0x31696f7270626200ULL /* "\0bbproi1" */
#define BBPROF_MOST_EVENTS 8
/*
 * Long loops and copies update the running count in steps of this size. No single update covers
 * more than twice as much.
 */
#define BBPROF_STEP_BYTES 32768
/* The name of the region that "bbprof cc --all" creates. */
#define BBPROF_WHOLE_PROGRAM "(program)"

/* Error flags that a program sets in bbprof_segment.troubles. */
enum bbprof_trouble {
	BBPROF_TROUBLE_FULL = 1, /* a limit was reached, and some counts are lost */
	BBPROF_TROUBLE_EVENTS = 2, /* a thread could not count the perf events */
};

struct bbprof_segment {
	uint64_t magic;
	uint64_t bytes, used_bytes;
	uint64_t newest; /* offset of the newest record, or 0 */
	uint64_t troubles; /* enum bbprof_trouble */
	/* The rest is set before any program starts. */
	uint64_t period; /* sampling period: one execution in this many is counted */
	uint64_t seed; /* random seed for the choice of those executions */
	uint64_t monitored; /* set for a live reader: period is 1, and long copies go in steps */
	uint64_t event_count;
	uint64_t events[BBPROF_MOST_EVENTS][32]; /* struct perf_event_attr */
};

enum bbprof_kind {
	BBPROF_PROCESS = 1,
	/*
	 * Holds strings, ending with an empty one: "+NAME" is a region, "?NAME" is a function for
	 * --roi that a source file does not define, and "!NAME" is a function that cannot be
	 * counted.
	 */
	BBPROF_NAMES,
	BBPROF_CHART,
	BBPROF_TALLY,
	BBPROF_CONTEXT,
	BBPROF_SHEET,
};

/* The header of every record. A reader should skip the kinds that it does not know. */
struct bbprof_record {
	uint64_t older; /* offset of the next record in the list, or 0 */
	uint32_t kind;
	uint32_t bytes; /* size of the record, including this header */
};

struct bbprof_process {
	struct bbprof_record record;
	uint64_t pid;
	uint64_t ended_ns; /* time of the call of exit(), or 0 */
};

/* The statistics of one region on one thread. The region's name follows the structure. */
struct bbprof_tally {
	struct bbprof_record record;
	uint64_t process, tid, thread; /* thread is a serial number; a tid may be reused */
	uint64_t region; /* region ID, valid only within the process */
	uint64_t calls, executions;
	uint64_t joins; /* times that this thread worked for another thread's execution */
	uint64_t counted, counted_ns; /* executions and joins that ran with counters */
	uint64_t timed, timed_ns; /* finished executions that were timed without counters */
	uint64_t first_ns, last_ns; /* start of the first timing, and end of the last */
	uint64_t open_ns; /* start of the current execution if it is being timed, or 0 */
	uint64_t open_counted; /* whether the current execution runs with counters */
	/* Calls that an exception or longjmp() ended, and markers that did not pair up. */
	uint64_t unwound, unbalanced;
	uint64_t outlived; /* threads started in the region and still running at its end */
	/*
	 * Only when sampling: the number of counted executions that have finished, the growth of
	 * the running count in the first of them, and the sum and the sum of squares of its growth
	 * in the others.
	 */
	uint64_t sampled, first_bytes;
	double sum_bytes, sum_squares;
	uint64_t events[BBPROF_MOST_EVENTS]; /* perf event counts of the counted executions */
	uint64_t open_events; /* set while events[] lacks the counts of the current execution */
};

/* The regions that are open on a thread: that of @tally, and all those of the context @outer. */
struct bbprof_context {
	struct bbprof_record record;
	uint64_t tally, outer; /* offsets; outer is 0 for an outermost region */
};

struct bbprof_range {
	uint64_t start, bytes;
};

/* The counters of one source file in one context. The 64-bit counters follow the structure. */
struct bbprof_sheet {
	struct bbprof_record record;
	/* The running count: bytes read and written, except those in a function's own frame. */
	uint64_t bytes;
	/* The ranges that classify an address. The heap overlaps none of the other three. */
	struct bbprof_range heap;
	struct bbprof_range stack, main_stack, image;
	uint64_t context, chart; /* offsets */
};

/*
 * The meaning of one source file's counters. The structure is followed by an array of struct
 * bbprof_block, an array of struct bbprof_term, and a string table.
 */
struct bbprof_chart {
	struct bbprof_record record;
	uint32_t blocks, terms;
};

/* The categories of a basic block's instruction mix. */
enum bbprof_mix {
	BBPROF_MIX_INSTRUCTIONS,
	BBPROF_MIX_LOADS,
	BBPROF_MIX_STORES,
	BBPROF_MIX_INTEGER, /* arithmetic operations, one for each vector element */
	BBPROF_MIX_FLOAT,
	BBPROF_MIX_BRANCHES,
	BBPROF_MIX_ADDED, /* instructions that the instrumentation added */
	BBPROF_MIXES,
};

/* A basic block. The names of its function and files are offsets into the string table. */
struct bbprof_block {
	uint32_t function, function_file, function_line;
	uint32_t file, line;
	uint32_t index; /* number within the function; 0 is the entry block */
	uint32_t mix[BBPROF_MIXES]; /* counts for one run of the block */
};

/* The kind of memory that an access goes to. */
enum bbprof_place {
	BBPROF_HEAP,
	BBPROF_STATIC,
	BBPROF_STACK,
	BBPROF_PLACES, /* in a term: the counter has one word for each place, in this order */
};

/* The quantity that a term contributes to. */
enum bbprof_meaning {
	BBPROF_EXECUTIONS, /* runs of the basic block */
	BBPROF_READ, /* bytes */
	BBPROF_WRITTEN, /* bytes */
	BBPROF_UNSEEN, /* calls of the function that the term names, whose traffic is not counted */
};

/* Says that counters[counter] * weight adds to the quantity @meaning of the basic block @block. */
struct bbprof_term {
	uint32_t block, counter, weight, name;
	uint8_t meaning, place;
	uint16_t words; /* size of the counter in 64-bit words */
};

#endif
