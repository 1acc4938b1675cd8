/*
 * The runtime that is linked into instrumented programs. "bbprof cc" compiles it as one file, for
 * each program's target. It needs only the C library, and preserves errno.
 *
 * bbprof/roi_layout.h describes the shared records. Here, struct bbprof_tally is called a region's
 * stats, struct bbprof_sheet a counter block, and struct bbprof_chart a module's metadata. A module
 * is one source file, and a clone ("twin" in symbol names) is a function's copy with counters.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "abi.h"
#include "bbprof/throttle.h"

#define RT_HIDDEN __attribute__((visibility("hidden")))
#define RT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* The limits on regions in a process, and on regions open at once on a thread. Both size arrays. */
#define RT_MAX_REGIONS 16384
#define RT_MAX_OPEN 256

/* The interface for instrumented code. A program and its libraries share one copy of it. */

/* The counter blocks of this thread's current context, indexed by module ID. */
extern RT_THREAD_LOCAL struct bbprof_sheet **bbprof_rt_sheets;
/* A cache of clones, indexed by the plain function's address. No entry is NULL. */
extern const struct rt_clone *bbprof_rt_twins[RT_CACHED_CLONES];

/* These register and unregister a module. Its constructor and its destructor call them. */
void bbprof_rt_load_v1(struct rt_module *module);
void bbprof_rt_unload(struct rt_module *module);
/* Returns the counter block to use when @module's entry in bbprof_rt_sheets is NULL. */
struct bbprof_sheet *bbprof_rt_sheet(struct rt_module *module);
/* Returns the clone of @plain. If there is none, increments *@unseen and returns @plain. */
void *bbprof_rt_twin(void *plain, uint64_t *unseen);

/*
 * These enter and leave a region. bbprof_rt_begin() returns the token for bbprof_rt_end(), which is
 * (recursion depth << 1) | counting. Bit 0 of either result says whether the caller is to continue
 * in the version of its code that has counters.
 */
uint64_t bbprof_rt_begin(struct rt_site *site);
uint64_t bbprof_rt_end(struct rt_site *site, uint64_t token, uint64_t ending);
/*
 * bbprof_rt_unwind() ends the regions that have begun since bbprof_rt_mark() returned @mark. The
 * pass calls them before and after setjmp(), to end the regions that a longjmp() leaves.
 */
uint64_t bbprof_rt_mark(void);
void bbprof_rt_unwind(uint64_t mark);

/*
 * These let a thread work for the open regions of another. It passes the other thread's
 * bbprof_rt_context() to bbprof_rt_join(), and later passes the returned mark to bbprof_rt_leave().
 */
const struct bbprof_context *bbprof_rt_context(void);
uint64_t bbprof_rt_join(const struct bbprof_context *context);
void bbprof_rt_leave(uint64_t mark);
/* Replaces pthread_create(), and makes the new thread join the caller's regions. */
int bbprof_rt_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*start)(void *), void *argument);
/*
 * Prepares a thread that is to join the caller's regions. Returns the argument with which that
 * thread must run bbprof_rt_run_spawn(), which calls @start; or NULL if it is to run @start
 * directly.
 */
void *bbprof_rt_spawn(void *(*start)(void *), void *argument);
void *bbprof_rt_run_spawn(void *argument);
/* Does the same for std::thread, by wrapping the state in the std::unique_ptr at @state. */
void bbprof_rt_std_thread(void **state);

/* Returns how many bytes of each operand the string function @kind (enum rt_scan) must read. */
uint64_t bbprof_rt_scan(uint64_t kind, const char *first, const char *second, uint64_t limit);
/* These do a long memmove() or memset() in steps, and add @weight to *@running for each byte. */
void bbprof_rt_move(char *to, const char *from, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight);
void bbprof_rt_fill(char *to, uint64_t value, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight);

/* The accesses that this thread may make before it idles. Below 0, it calls bbprof_rt_idle(). */
extern RT_THREAD_LOCAL int64_t bbprof_rt_credit;
void bbprof_rt_idle(void);
/* Sets the process's throttling. The variable BBPROF_THROTTLE overrides the arguments. */
void bbprof_rt_throttle(uint64_t accesses, uint64_t idles, uint64_t whole_program);

/* throttle.c */

extern RT_HIDDEN struct bbprof_throttle rt_throttle;
/* Takes the accesses for @bytes from this thread's credit, and idles if that runs out. */
RT_HIDDEN void rt_throttle_spend(uint64_t bytes);

/* process.c */

struct rt_process {
	struct bbprof_segment *segment; /* NULL if nothing is being counted */
	struct bbprof_process *record;
	uint64_t clock_cost_ns; /* the time that one read of the clock takes */
	struct bbprof_range main_stack, image;
};

extern RT_HIDDEN struct rt_process rt_process;
/*
 * Set while this thread is inside the runtime, so that an instrumented signal handler or malloc()
 * does not re-enter it.
 */
extern RT_HIDDEN RT_THREAD_LOCAL volatile bool rt_busy;

/*
 * Makes regions run their instrumented code even without "bbprof roi", by counting into a private
 * segment. Throttling needs this.
 */
RT_HIDDEN void rt_enable_regions(void);
/* Takes the lock on the process's tables. The caller must have set rt_busy. */
RT_HIDDEN void rt_lock(void);
RT_HIDDEN void rt_unlock(void);
RT_HIDDEN uint64_t rt_now_ns(void);
/* These return zeroed memory. On failure they set BBPROF_TROUBLE_FULL and return NULL. */
RT_HIDDEN void *rt_map(size_t bytes);
RT_HIDDEN void *rt_record_new(enum bbprof_kind kind, size_t bytes);
/* Makes a filled record visible to readers. */
RT_HIDDEN void rt_record_publish(struct bbprof_record *record);
RT_HIDDEN void rt_set_error_flag(enum bbprof_trouble flag);
/* Returns the ID of the region that @site names, or 0 if there are too many regions. */
RT_HIDDEN uint64_t rt_region_of(struct rt_site *site);
RT_HIDDEN const char *rt_region_name(uint64_t region);

static inline uint64_t rt_offset(const void *record)
{
	return record ? (uint64_t)((const char *)record - (const char *)rt_process.segment) : 0;
}

static inline void *rt_at(uint64_t offset)
{
	return offset ? (char *)rt_process.segment + offset : NULL;
}

/* clones.c: the caller must hold rt_lock(). */

RT_HIDDEN void rt_clones_add(struct rt_module *module);
RT_HIDDEN void rt_clones_remove(struct rt_module *module);

/* thread.c */

/* A sequence of open regions that are being counted. A thread's contexts form a tree. */
struct rt_context {
	struct bbprof_context *record;
	struct rt_context *inner, *sibling, *older; /* first child; next child; list of all */
	uint64_t region;
	uint64_t block_count;
	struct bbprof_sheet *blocks[RT_MAX_MODULES]; /* indexed by module ID */
	struct bbprof_sheet *used[RT_MAX_MODULES]; /* the same blocks, without gaps */
};

/* How one execution of a region is measured. */
enum rt_mode {
	RT_SKIPPED, /* plain code, not timed */
	RT_TIMED, /* plain code, timed */
	RT_COUNTED, /* code with counters, timed */
};

/* One region on one thread. */
struct rt_region {
	struct bbprof_tally *stats;
	uint64_t depth, mark; /* recursion depth; the thread's last_mark at the opening */
	uint64_t until_sample; /* executions to skip before the next counted one */
	uint64_t period_left; /* executions between that one and the end of its sampling period */
	uint64_t timed_at; /* the value of until_sample at which an execution is timed */
	bool time_all; /* executions are long enough for each to be timed */
	enum rt_mode mode;
	uint64_t start_ns, start_cost_ns, start_bytes;
	uint64_t start_events[BBPROF_MOST_EVENTS];
};

struct rt_thread {
	uint64_t tid, serial, last_mark, random;
	uint64_t cost_ns; /* time spent in the runtime, which is subtracted from regions' times */
	/*
	 * Only when sampling: the thread's running count up to the last switch of context, and the
	 * current context's running count at that switch.
	 */
	uint64_t bytes, context_bytes;
	struct rt_context *context, *outermost, *newest;
	struct bbprof_range heap, stack;
	int event_fds[BBPROF_MOST_EVENTS];
	uint64_t event_ids[BBPROF_MOST_EVENTS];
	bool in_program; /* the thread has entered the region of --all */
	unsigned int open_count;
	struct rt_region *open[RT_MAX_OPEN];
	uint64_t region_end; /* the highest region ID that the thread has used, plus 1 */
	struct rt_region regions[RT_MAX_REGIONS];
};

extern RT_HIDDEN RT_THREAD_LOCAL struct rt_thread *rt_self;

RT_HIDDEN void rt_threads_init(void);
RT_HIDDEN void rt_threads_deinit(void);
/*
 * These return the state of the calling thread, or of a region on it, and create it on first use.
 * They return NULL if it cannot be counted. The caller must have set rt_busy.
 */
RT_HIDDEN struct rt_thread *rt_thread_get(void);
RT_HIDDEN struct rt_region *rt_region_get(struct rt_thread *thread, uint64_t region);
/* Points bbprof_rt_sheets at the counter blocks for the regions that are open. */
RT_HIDDEN void rt_thread_switch(struct rt_thread *thread);
/* Reads the thread's perf events into @counts, scaled for multiplexing. */
RT_HIDDEN void rt_thread_read_events(struct rt_thread *thread, uint64_t *counts);
/* Gives the calling thread its own records and perf events, in the child of a fork(). */
RT_HIDDEN void rt_thread_forked(void);

/* regions.c: the caller must have set rt_busy. */

/* Opens the region of --all on @thread. */
RT_HIDDEN void rt_regions_enter_program(struct rt_thread *thread);
RT_HIDDEN void rt_regions_close_since(struct rt_thread *thread, uint64_t mark, bool unwound);
/* Adds the perf event counts of the executions that the exit of the process cuts short. */
RT_HIDDEN void rt_regions_add_open_events(struct rt_thread *thread);
/* Restarts the open regions with new stats records, in the child of a fork(). */
RT_HIDDEN void rt_regions_reopen(struct rt_thread *thread);

/* thread_create.c */

/* Returns how many threads that were started in the region of @stats are still running. */
RT_HIDDEN uint64_t rt_spawned_count(const struct bbprof_tally *stats);
/* Empties the list of started threads, which the child of a fork() does not inherit. */
RT_HIDDEN void rt_spawned_clear(void);
