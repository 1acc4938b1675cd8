/*
 * The runtime of instrumented programs. "bbprof cc" compiles it for each program's own target, as
 * one file. It needs only the C library, and leaves errno as it was.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "abi.h"
#include "bbprof/throttle.h"

#define RT_HIDDEN __attribute__((visibility("hidden")))
#define RT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define RT_MAX_REGIONS 16384
#define RT_MAX_OPEN 256

/* Called by instrumented code. One copy of the runtime serves a program and its libraries. */

/* By module, for the regions that this thread is in. */
extern RT_THREAD_LOCAL struct bbprof_sheet **bbprof_rt_sheets;
/* By address. No entry is NULL. */
extern const struct rt_clone *bbprof_rt_twins[RT_CACHED_CLONES];

void bbprof_rt_load_v1(struct rt_module *module);
void bbprof_rt_unload(struct rt_module *module);
struct bbprof_sheet *bbprof_rt_sheet(struct rt_module *module);
/* Returns @plain, and adds one to *@unseen, if it has no twin. */
void *bbprof_rt_twin(void *plain, uint64_t *unseen);

/* Returns a token for the end. Its lowest bit, and the end's result, say whether to count. */
uint64_t bbprof_rt_begin(struct rt_site *site);
uint64_t bbprof_rt_end(struct rt_site *site, uint64_t token, uint64_t ending);
/* The second ends all regions that have begun since the first, as a longjmp() needs it. */
uint64_t bbprof_rt_mark(void);
void bbprof_rt_unwind(uint64_t mark);

/* For another thread to join this one's regions. It leaves them with the mark that it gets. */
const struct bbprof_context *bbprof_rt_context(void);
uint64_t bbprof_rt_join(const struct bbprof_context *context);
void bbprof_rt_leave(uint64_t mark);
int bbprof_rt_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*start)(void *), void *argument);
/* Unless the first returns NULL, a new thread passes that to the second, which calls @start. */
void *bbprof_rt_spawn(void *(*start)(void *), void *argument);
void *bbprof_rt_run_spawn(void *argument);
/* Takes the std::unique_ptr that libstdc++ is about to start a thread with. */
void bbprof_rt_std_thread(void **state);

uint64_t bbprof_rt_scan(uint64_t kind, const char *first, const char *second, uint64_t limit);
/* These add @weight to the running count for each byte. */
void bbprof_rt_move(char *to, const char *from, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight);
void bbprof_rt_fill(char *to, uint64_t value, uint64_t bytes, volatile uint64_t *running,
		    uint64_t weight);

/* The accesses that this thread may still make. Below 0, it is to idle first. */
extern RT_THREAD_LOCAL int64_t bbprof_rt_credit;
void bbprof_rt_idle(void);
void bbprof_rt_throttle(uint64_t accesses, uint64_t idles, uint64_t whole_program);

/* throttle.c */

extern RT_HIDDEN struct bbprof_throttle rt_throttle;
RT_HIDDEN void rt_throttle_spend(uint64_t bytes);

/* process.c */

struct rt_process {
	struct bbprof_segment *segment; /* NULL if nobody is watching */
	struct bbprof_process *record;
	uint64_t clock_cost_ns;
	struct bbprof_range main_stack, image;
};

extern RT_HIDDEN struct rt_process rt_process;
/* Set while the runtime does what must not be entered again, from a signal or a hooked malloc. */
extern RT_HIDDEN RT_THREAD_LOCAL volatile bool rt_busy;

/* Lets regions run their counting code even if nobody is watching. */
RT_HIDDEN void rt_follow_regions(void);
/* The caller is busy. */
RT_HIDDEN void rt_lock(void);
RT_HIDDEN void rt_unlock(void);
RT_HIDDEN uint64_t rt_now_ns(void);
/* These return zeroes, or note the trouble and return NULL. */
RT_HIDDEN void *rt_map(size_t bytes);
RT_HIDDEN void *rt_record_new(enum bbprof_kind kind, size_t bytes);
RT_HIDDEN void rt_record_publish(struct bbprof_record *record);
RT_HIDDEN void rt_set_error_flag(enum bbprof_trouble trouble);
/* Returns 0 if there are too many. */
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

/* twins.c; the caller holds the lock. */

RT_HIDDEN void rt_clones_add(struct rt_module *module);
RT_HIDDEN void rt_clones_remove(struct rt_module *module);

/* thread.c */

struct rt_context {
	struct bbprof_context *record;
	struct rt_context *inner, *sibling, *older;
	uint64_t region;
	uint64_t sheet_count;
	struct bbprof_sheet *sheets[RT_MAX_MODULES];
	struct bbprof_sheet *used[RT_MAX_MODULES];
};

enum rt_mode {
	RT_SKIPPED,
	RT_TIMED,
	RT_COUNTED,
};

/* One region on one thread. */
struct rt_region {
	struct bbprof_tally *tally;
	uint64_t depth, mark;
	uint64_t wait, rest; /* executions up to the next sample, and from it to its period's end */
	uint64_t timed_wait;
	bool time_all;
	enum rt_mode mode;
	uint64_t start_ns, start_cost_ns, start_bytes;
	uint64_t start_events[BBPROF_MOST_EVENTS];
};

struct rt_thread {
	uint64_t tid, serial, marks, random;
	uint64_t cost_ns; /* what the runtime itself has taken */
	uint64_t bytes, context_bytes; /* when sampling: in all, and of the context at its start */
	struct rt_context *context, *outermost, *newest;
	struct bbprof_range heap, stack;
	int event_fds[BBPROF_MOST_EVENTS];
	uint64_t event_ids[BBPROF_MOST_EVENTS];
	bool in_program;
	unsigned int open_count;
	struct rt_region *open[RT_MAX_OPEN];
	uint64_t region_end;
	struct rt_region regions[RT_MAX_REGIONS];
};

extern RT_HIDDEN RT_THREAD_LOCAL struct rt_thread *rt_self;

RT_HIDDEN void rt_threads_init(void);
RT_HIDDEN void rt_threads_deinit(void);
/* These return NULL if it cannot be counted. The caller is busy. */
RT_HIDDEN struct rt_thread *rt_thread_get(void);
RT_HIDDEN struct rt_region *rt_region_get(struct rt_thread *thread, uint64_t region);
/* Points the counters at the context of the open regions. */
RT_HIDDEN void rt_thread_switch(struct rt_thread *thread);
RT_HIDDEN void rt_thread_read_events(struct rt_thread *thread, uint64_t *counts);
RT_HIDDEN void rt_thread_forked(void);

/* regions.c; the caller is busy. */

RT_HIDDEN void rt_regions_enter_program(struct rt_thread *thread);
RT_HIDDEN void rt_regions_close_since(struct rt_thread *thread, uint64_t mark, bool unwound);
/* For executions that the end of the process cuts short. */
RT_HIDDEN void rt_regions_add_open_events(struct rt_thread *thread);
/* In a new process: begins again what was open, in new tallies. */
RT_HIDDEN void rt_regions_reopen(struct rt_thread *thread);

/* spawn.c */

/* How many threads that were started in @tally's region are still running. */
RT_HIDDEN uint64_t rt_spawned_in(const struct bbprof_tally *tally);
RT_HIDDEN void rt_spawned_forget(void);
