/* What each thread owns: its tallies, its contexts and their sheets, and its perf events. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime.h"

/* As in linux/perf_event.h, which a musl system may lack. */
#define EVENT_IOCTL_ID _IOR('$', 7, uint64_t *)
#define EVENT_CLOSE_ON_EXEC 8UL

/* Outside of regions. It stays empty while the program is watched. */
static struct bbprof_sheet *idle_sheets[RT_MAX_MODULES];
static pthread_key_t thread_key;
static bool has_key;
static uint64_t thread_count;
static RT_THREAD_LOCAL bool thread_ended;

RT_THREAD_LOCAL struct bbprof_sheet **bbprof_rt_sheets = idle_sheets;
RT_THREAD_LOCAL struct rt_thread *rt_self;

static void charge(struct rt_thread *thread, uint64_t start_ns)
{
	thread->cost_ns += rt_now_ns() - start_ns + rt_process.clock_cost_ns;
}

/* The program may have closed the descriptor, and opened something else under its number. */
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
		    read(thread->event_fds[i], reading, sizeof(reading)) < 0)
			rt_set_error_flag(BBPROF_TROUBLE_EVENTS);
		counts[i] = reading[2] < reading[1] && reading[2] ?
				    (uint64_t)((double)reading[0] * (double)reading[1] /
					       (double)reading[2]) :
				    reading[0];
	}
	charge(thread, start_ns);
	errno = saved;
}

static void release(struct rt_thread *thread)
{
	for (size_t i = 0; i < rt_process.segment->event_count; i++) {
		if (owns_event(thread, i))
			close(thread->event_fds[i]);
	}
	bbprof_rt_sheets = idle_sheets;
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
	release(thread);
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

/* The widest range around the break that has no stack and not the program itself. */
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

static void identify(struct rt_thread *thread)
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
	identify(thread);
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
	release(thread);
	identify(thread);
	for (uint64_t region = 0; region < thread->region_end; region++) {
		thread->regions[region].tally = NULL;
		thread->regions[region].wait = thread->regions[region].rest = 0;
	}
	rt_regions_reopen(thread);
	errno = saved;
}

struct rt_region *rt_region_get(struct rt_thread *thread, uint64_t region)
{
	if (!thread || !region)
		return NULL;
	if (thread->regions[region].tally)
		return &thread->regions[region];

	uint64_t start_ns = rt_now_ns();
	size_t name_bytes = strlen(rt_region_name(region)) + 1;
	struct bbprof_tally *tally = rt_record_new(BBPROF_TALLY, sizeof(*tally) + name_bytes);

	if (!tally)
		return NULL;
	tally->process = rt_offset(rt_process.record);
	tally->tid = thread->tid;
	tally->thread = thread->serial;
	tally->region = region;
	memcpy(tally + 1, rt_region_name(region), name_bytes);
	rt_record_publish(&tally->record);
	thread->regions[region].tally = tally;
	if (region >= thread->region_end)
		thread->region_end = region + 1;
	charge(thread, start_ns);
	return &thread->regions[region];
}

/* Returns @outer if there is no room. */
static struct rt_context *context_within(struct rt_thread *thread, struct rt_context *outer,
					 const struct bbprof_tally *tally)
{
	struct rt_context **first = outer ? &outer->inner : &thread->outermost, *context;

	for (context = *first; context; context = context->sibling) {
		if (context->region == tally->region)
			return context;
	}

	uint64_t start_ns = rt_now_ns();
	struct bbprof_context *record = rt_record_new(BBPROF_CONTEXT, sizeof(*record));

	context = record ? rt_map(sizeof(*context)) : NULL;
	if (!context)
		return outer;
	record->tally = rt_offset(tally);
	record->outer = outer ? rt_offset(outer->record) : 0;
	rt_record_publish(&record->record);
	context->record = record;
	context->region = tally->region;
	context->sibling = *first;
	context->older = thread->newest;
	charge(thread, start_ns);
	return *first = thread->newest = context;
}

static uint64_t context_bytes(const struct rt_context *context)
{
	uint64_t bytes = 0;

	for (uint64_t i = 0; context && i < context->sheet_count; i++)
		bytes += context->used[i]->bytes;
	return bytes;
}

void rt_thread_switch(struct rt_thread *thread)
{
	struct rt_context *context = NULL;

	for (unsigned int i = 0; i < thread->open_count; i++) {
		if (thread->open[i]->mode == RT_COUNTED)
			context = context_within(thread, context, thread->open[i]->tally);
	}
	if (rt_process.segment->period > 1) {
		if (thread->context)
			thread->bytes += context_bytes(thread->context) - thread->context_bytes;
		thread->context_bytes = context_bytes(context);
	}
	thread->context = context;
	bbprof_rt_sheets = context ? context->sheets : idle_sheets;
}

static uint64_t publish_chart(struct rt_module *module)
{
	rt_lock();
	if (!module->published_chart) {
		struct bbprof_record *chart =
			rt_record_new(BBPROF_CHART, sizeof(*chart) + module->chart_bytes);

		if (chart) {
			memcpy(chart + 1, module->chart, module->chart_bytes);
			rt_record_publish(chart);
			module->published_chart = rt_offset(chart);
		}
	}
	rt_unlock();
	return module->published_chart;
}

static struct bbprof_sheet *add_sheet(struct rt_thread *thread, struct rt_module *module)
{
	struct rt_context *context = thread->context;
	uint64_t start_ns = rt_now_ns();
	struct bbprof_sheet *sheet;

	if (context->sheets[module->id])
		return context->sheets[module->id];
	sheet = publish_chart(module) ?
			rt_record_new(BBPROF_SHEET,
				      sizeof(*sheet) + module->counters * sizeof(uint64_t)) :
			NULL;
	if (!sheet)
		return context->sheets[module->id] = module->spare;
	sheet->heap = thread->heap;
	sheet->stack = thread->stack;
	sheet->main_stack = rt_process.main_stack;
	sheet->image = rt_process.image;
	sheet->context = rt_offset(context->record);
	sheet->chart = module->published_chart;
	rt_record_publish(&sheet->record);
	context->sheets[module->id] = context->used[context->sheet_count++] = sheet;
	charge(thread, start_ns);
	return sheet;
}

struct bbprof_sheet *bbprof_rt_sheet(struct rt_module *module)
{
	struct bbprof_sheet *sheet = module->spare;

	if (!module->id)
		bbprof_rt_load_v1(module);
	if (rt_busy || !module->id)
		return sheet;
	if (!rt_process.segment)
		return idle_sheets[module->id] = sheet;
	rt_busy = true;

	struct rt_thread *thread = module->whole_program ? rt_thread_get() : rt_self;

	if (thread && module->whole_program && !thread->in_program)
		rt_regions_enter_program(thread);
	if (thread && thread->context)
		sheet = add_sheet(thread, module);
	rt_busy = false;
	return sheet;
}
