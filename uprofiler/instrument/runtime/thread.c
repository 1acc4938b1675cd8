/* Manages the state of each thread: its region stats, contexts, counter blocks and perf events. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime.h"

/* PERF_EVENT_IOC_ID and PERF_FLAG_FD_CLOEXEC. A musl system may lack linux/perf_event.h. */
#define EVENT_IOCTL_ID _IOR('$', 7, uint64_t *)
#define EVENT_CLOSE_ON_EXEC 8UL

/*
 * The table of counter blocks outside of regions. While there is a segment its entries stay NULL,
 * so that instrumented code calls bbprof_rt_sheet().
 */
static struct bbprof_sheet *idle_blocks[RT_MAX_MODULES];
static pthread_key_t thread_key;
static bool has_key;
static uint64_t thread_count;
static RT_THREAD_LOCAL bool thread_ended;

RT_THREAD_LOCAL struct bbprof_sheet **bbprof_rt_sheets = idle_blocks;
RT_THREAD_LOCAL struct rt_thread *rt_self;

/* Adds the time since @start_ns to the runtime's overhead on @thread. */
static void add_overhead(struct rt_thread *thread, uint64_t start_ns)
{
	thread->cost_ns += rt_now_ns() - start_ns + rt_process.clock_cost_ns;
}

/*
 * Returns whether the descriptor still refers to the event that the runtime opened. The program may
 * have closed it and reused its number.
 */
static bool owns_event(const struct rt_thread *thread, size_t index)
{
	uint64_t id = 0;

	return thread->event_fds[index] >= 0 &&
	       !ioctl(thread->event_fds[index], EVENT_IOCTL_ID, &id) &&
	       id == thread->event_ids[index];
}

static void open_events(struct rt_thread *thread)
{
	for (size_t i = 0; i < rt_process.segment->event_count; i++) {
		thread->event_fds[i] =
			(int)syscall(SYS_perf_event_open, rt_process.segment->events[i], 0, -1, -1,
				     EVENT_CLOSE_ON_EXEC);
		ioctl(thread->event_fds[i], EVENT_IOCTL_ID, &thread->event_ids[i]);
	}
}

void rt_thread_read_events(struct rt_thread *thread, uint64_t *counts)
{
	uint64_t start_ns = rt_now_ns();
	int saved = errno;

	for (size_t i = 0; i < rt_process.segment->event_count; i++) {
		uint64_t reading[3] = { 0 }; /* the count, the time enabled and the time running */

		if (!owns_event(thread, i) ||
		    read(thread->event_fds[i], reading, sizeof(reading)) <= 0)
			rt_set_error_flag(BBPROF_TROUBLE_EVENTS);
		counts[i] = reading[2] < reading[1] && reading[2] ?
				    (uint64_t)((double)reading[0] * (double)reading[1] /
					       (double)reading[2]) :
				    reading[0];
	}
	add_overhead(thread, start_ns);
	errno = saved;
}

/* Closes the thread's perf events and frees its contexts. */
static void release_thread(struct rt_thread *thread)
{
	for (size_t i = 0; i < rt_process.segment->event_count; i++) {
		if (owns_event(thread, i))
			close(thread->event_fds[i]);
	}
	bbprof_rt_sheets = idle_blocks;
	for (struct rt_context *context = thread->newest, *older; context; context = older) {
		older = context->older;
		munmap(context, sizeof(*context));
	}
	thread->context = thread->outermost = thread->newest = NULL;
}

static void on_thread_exit(void *thread)
{
	rt_busy = true;
	rt_regions_close_since(thread, 0, false);
	release_thread(thread);
	rt_self = NULL;
	thread_ended = true;
	munmap(thread, sizeof(struct rt_thread));
	rt_busy = false;
}

void rt_threads_init(void)
{
	has_key = !pthread_key_create(&thread_key, on_thread_exit);
}

void rt_threads_deinit(void)
{
	if (__atomic_exchange_n(&has_key, false, __ATOMIC_RELAXED))
		pthread_key_delete(thread_key);
}

static struct bbprof_range find_stack(uint64_t tid)
{
	pthread_attr_t attributes;
	void *start = NULL;
	size_t bytes = 0;

	if (tid == (uint64_t)getpid() &&
	    (uint64_t)&attributes - rt_process.main_stack.start < rt_process.main_stack.bytes)
		return rt_process.main_stack;
	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &start, &bytes);
		pthread_attr_destroy(&attributes);
	}
	return (struct bbprof_range){ (uint64_t)start, bytes };
}

/*
 * Returns the widest range around the program break that contains neither @stack, the main stack
 * nor the executable.
 */
static struct bbprof_range find_heap(struct bbprof_range stack)
{
	const struct bbprof_range others[] = { stack, rt_process.main_stack, rt_process.image };
	uint64_t inside = (uint64_t)syscall(SYS_brk, 0), low = 0, high = UINT64_MAX;

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++) {
		uint64_t start = others[i].start, end = start + others[i].bytes;

		if (start <= inside)
			low = end > low ? end : low;
		else
			high = start < high ? start : high;
	}
	return (struct bbprof_range){ low, high > low ? high - low : 0 };
}

/* Gives the thread its IDs and opens its perf events. */
static void init_ids_and_events(struct rt_thread *thread)
{
	thread->tid = (uint64_t)syscall(SYS_gettid);
	thread->serial = __atomic_add_fetch(&thread_count, 1, __ATOMIC_RELAXED);
	open_events(thread);
}

struct rt_thread *rt_thread_get(void)
{
	if (rt_self || thread_ended || !rt_process.record)
		return rt_self;

	int saved = errno;
	struct rt_thread *thread = rt_map(sizeof(*thread));

	if (!thread)
		return NULL;
	init_ids_and_events(thread);
	thread->random = (rt_process.segment->seed + thread->serial) * 0x9e3779b97f4a7c15ULL;
	thread->stack = find_stack(thread->tid);
	thread->heap = find_heap(thread->stack);
	if (has_key)
		pthread_setspecific(thread_key, thread);
	errno = saved;
	return rt_self = thread;
}

void rt_thread_forked(void)
{
	struct rt_thread *thread = rt_self;
	int saved = errno;

	if (!thread)
		return;
	release_thread(thread);
	init_ids_and_events(thread);
	for (uint64_t region = 0; region < thread->region_end; region++) {
		thread->regions[region].stats = NULL;
		thread->regions[region].until_sample = thread->regions[region].period_left = 0;
	}
	rt_regions_reopen(thread);
	errno = saved;
}

struct rt_region *rt_region_get(struct rt_thread *thread, uint64_t region)
{
	if (!thread || !region)
		return NULL;
	if (thread->regions[region].stats)
		return &thread->regions[region];

	uint64_t start_ns = rt_now_ns();
	size_t name_bytes = strlen(rt_region_name(region)) + 1;
	struct bbprof_tally *stats = rt_record_new(BBPROF_TALLY, sizeof(*stats) + name_bytes);

	if (!stats)
		return NULL;
	stats->process = rt_offset(rt_process.record);
	stats->tid = thread->tid;
	stats->thread = thread->serial;
	stats->region = region;
	memcpy(stats + 1, rt_region_name(region), name_bytes);
	rt_record_publish(&stats->record);
	thread->regions[region].stats = stats;
	if (region >= thread->region_end)
		thread->region_end = region + 1;
	add_overhead(thread, start_ns);
	return &thread->regions[region];
}

/*
 * Returns the child of @outer for the region of @stats, and creates it if necessary. Returns @outer
 * if there is no memory for it.
 */
static struct rt_context *get_child_context(struct rt_thread *thread, struct rt_context *outer,
					    const struct bbprof_tally *stats)
{
	struct rt_context **first = outer ? &outer->inner : &thread->outermost, *context;

	for (context = *first; context; context = context->sibling) {
		if (context->region == stats->region)
			return context;
	}

	uint64_t start_ns = rt_now_ns();
	struct bbprof_context *record = rt_record_new(BBPROF_CONTEXT, sizeof(*record));

	context = record ? rt_map(sizeof(*context)) : NULL;
	if (!context)
		return outer;
	record->tally = rt_offset(stats);
	record->outer = outer ? rt_offset(outer->record) : 0;
	rt_record_publish(&record->record);
	context->record = record;
	context->region = stats->region;
	context->sibling = *first;
	context->older = thread->newest;
	add_overhead(thread, start_ns);
	return *first = thread->newest = context;
}

/* Returns the sum of the running counts of @context's counter blocks. */
static uint64_t context_bytes(const struct rt_context *context)
{
	uint64_t bytes = 0;

	for (uint64_t i = 0; context && i < context->block_count; i++)
		bytes += context->used[i]->bytes;
	return bytes;
}

void rt_thread_switch(struct rt_thread *thread)
{
	struct rt_context *context = NULL;

	for (unsigned int i = 0; i < thread->open_count; i++) {
		if (thread->open[i]->mode == RT_COUNTED)
			context = get_child_context(thread, context, thread->open[i]->stats);
	}
	if (rt_process.segment->period > 1) {
		if (thread->context)
			thread->bytes += context_bytes(thread->context) - thread->context_bytes;
		thread->context_bytes = context_bytes(context);
	}
	thread->context = context;
	bbprof_rt_sheets = context ? context->blocks : idle_blocks;
}

/* Copies @module's metadata into the segment once. Returns its offset, or 0 on failure. */
static uint64_t publish_metadata(struct rt_module *module)
{
	rt_lock();
	if (!module->metadata_offset) {
		struct bbprof_record *metadata =
			rt_record_new(BBPROF_CHART, sizeof(*metadata) + module->metadata_bytes);

		if (metadata) {
			memcpy(metadata + 1, module->metadata, module->metadata_bytes);
			rt_record_publish(metadata);
			module->metadata_offset = rt_offset(metadata);
		}
	}
	rt_unlock();
	return module->metadata_offset;
}

/* Returns @module's counter block in the current context, and creates it if necessary. */
static struct bbprof_sheet *get_counter_block(struct rt_thread *thread, struct rt_module *module)
{
	struct rt_context *context = thread->context;
	uint64_t start_ns = rt_now_ns();
	struct bbprof_sheet *block;

	if (context->blocks[module->id])
		return context->blocks[module->id];
	block = publish_metadata(module) ?
			rt_record_new(BBPROF_SHEET,
				      sizeof(*block) + module->counter_words * sizeof(uint64_t)) :
			NULL;
	if (!block)
		return context->blocks[module->id] = module->discard_block;
	block->heap = thread->heap;
	block->stack = thread->stack;
	block->main_stack = rt_process.main_stack;
	block->image = rt_process.image;
	block->context = rt_offset(context->record);
	block->chart = module->metadata_offset;
	rt_record_publish(&block->record);
	context->blocks[module->id] = context->used[context->block_count++] = block;
	add_overhead(thread, start_ns);
	return block;
}

struct bbprof_sheet *bbprof_rt_sheet(struct rt_module *module)
{
	struct bbprof_sheet *block = module->discard_block;

	if (!module->id)
		bbprof_rt_load_v1(module);
	if (rt_busy || !module->id)
		return block;
	if (!rt_process.segment)
		return idle_blocks[module->id] = block;
	rt_busy = true;

	struct rt_thread *thread = module->whole_program ? rt_thread_get() : rt_self;

	if (thread && module->whole_program && !thread->in_program)
		rt_regions_enter_program(thread);
	if (thread && thread->context)
		block = get_counter_block(thread, module);
	rt_busy = false;
	return block;
}
