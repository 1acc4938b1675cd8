#include "target/alloc_tracker.h"

#include <search.h>
#include <sys/param.h>

#include "memmap/loaded_objects.h"
#include "ptrace/breakpoint.h"
#include "util/clock.h"

/* Tracking is abandoned once it has taken this long. */
#define MAX_TRACKING_NS (15 * NS_PER_S)
/* Tracking is abandoned beyond this many allocations, which take a few seconds to follow. */
#define MAX_ALLOCATIONS 150000
/* The cost of a ptrace stop: a generous figure for the deadline, and a typical one for spent_ns. */
#define MAX_STOP_NS (50 * NS_PER_US)
#define TYPICAL_STOP_NS (5 * NS_PER_US)
/* Fewer allocations delay a program by only some milliseconds, and are not blamed for a failure. */
#define HARMLESS_ALLOCATIONS 100
/* These limit the unwinding for an allocation's call site, and for naming the whole stack. */
#define MAX_SITE_FRAMES 24
#define MAX_STACK_FRAMES 100000
/* This many call sites, from the innermost outward, tell two allocations apart. */
#define MAX_SITES 4
/* How many stack words are hashed at an allocator's entry to tell call chains apart. */
#define CHAIN_WORDS 128
/* So many large allocations are each unwound, whatever their hash. */
#define MAX_UNCACHED_CHAINS 2000
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15
#define NO_NAME UINT32_MAX
#define NONE (-1)

/* An allocation function. The size is argument @size_arg, times @count_arg unless that is NONE. */
struct allocator {
	const char *name;
	int size_arg, count_arg;
	bool stores_result; /* the block's address is stored through the first argument */
};

static const struct allocator allocators[] = {
	{ "malloc", 0, NONE, false },
	{ "calloc", 0, 1, false },
	{ "realloc", 1, NONE, false },
	{ "aligned_alloc", 1, NONE, false },
	{ "memalign", 1, NONE, false },
	{ "posix_memalign", 2, NONE, true },
	{ "valloc", 0, NONE, false },
	{ "mallocx", 0, NONE, false },
	{ "mmap", 1, NONE, false },
	{ "mremap", 2, NONE, false },
	{ "_Znwm", 0, NONE, false },
	{ "_Znam", 0, NONE, false },
	{ "mi_malloc", 0, NONE, false },
	{ "mi_zalloc", 0, NONE, false },
	{ "mi_calloc", 0, 1, false },
	{ "mi_mallocn", 0, 1, false },
	{ "mi_realloc", 1, NONE, false },
	{ "mi_malloc_small", 0, NONE, false },
	{ "mi_new", 0, NONE, false },
	{ "mi_malloc_aligned", 0, NONE, false },
	{ "mi_zalloc_aligned", 0, NONE, false },
	{ "mi_calloc_aligned", 0, 1, false },
	{ "mi_realloc_aligned", 1, NONE, false },
	{ "mi_heap_malloc", 1, NONE, false },
	{ "mi_heap_zalloc", 1, NONE, false },
	{ "mi_heap_calloc", 1, 2, false },
	{ "mi_heap_realloc", 2, NONE, false },
	{ "mi_heap_malloc_aligned", 1, NONE, false },
};

struct call_chain {
	uint64_t hash;
	uint32_t name;
};

static int by_hash(const void *a, const void *b)
{
	return ORDER(((const struct call_chain *)a)->hash, ((const struct call_chain *)b)->hash);
}

/*
 * Hashes the return addresses near the top of the stack, so that each call chain is unwound only
 * once. A word that only looks like a return address costs one more unwinding, and does no harm.
 */
static uint64_t hash_chain(const struct alloc_tracker *tracker, const struct event *event,
			   remote_addr caller)
{
	const struct run *run = tracker->run;
	uint64_t words[CHAIN_WORDS], hash = caller * HASH_MULTIPLIER;
	ssize_t bytes =
		pread(run->tracee.memory, words, sizeof(words), (off_t)arch_sp(&event->regs));

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*words); i++) {
		if (unwinder_knows(&tracker->unwinder, words[i]))
			hash = (hash ^ words[i] ^ (uint64_t)i << 56) * HASH_MULTIPLIER +
			       (hash >> 29);
	}
	return hash;
}

/* Returns the name of an allocation's call site, or NO_NAME. */
static uint32_t name_chain(struct alloc_tracker *tracker, const struct event *event,
			   remote_addr caller, uint64_t bytes)
{
	/* The hash misses the callers of a function with a large frame, so large blocks go without.
	 */
	bool is_large =
		bytes >= page_bytes() / 2 && tracker->large_allocations++ < MAX_UNCACHED_CHAINS;
	struct call_chain key = { hash_chain(tracker, event, caller), NO_NAME };
	struct call_chain **known = tfind(&key, &tracker->chains, by_hash);

	if (known && !is_large)
		return (*known)->name;

	frame_list frames AUTO_VEC = unwinder_walk(&tracker->unwinder, tracker->run->tracee.pid,
						   event->tid, MAX_SITE_FRAMES);

	/* An allocator without unwinding tables, such as musl's, shows only its caller. */
	if (frames.count && (frames.count < 2 || frames.at[1].pc + 1 != caller)) {
		frames.count = 1;
		vec_push(&frames, .pc = caller - 1);
	}

	string_list sites = unwinder_call_sites(&tracker->unwinder, &frames, MAX_SITES);

	key.name = sites.count ? alloc_map_add_stack(&tracker->alloc_map, sites) : NO_NAME;
	if (!known)
		tsearch(memcpy(xcalloc(1, sizeof(key)), &key, sizeof(key)), &tracker->chains,
			by_hash);
	return key.name;
}

/* Returns whether a pending allocation or the run still needs the breakpoint at @address. */
static bool is_needed(const struct alloc_tracker *tracker, remote_addr address)
{
	vec_each(call, &tracker->pending) {
		if (call->site.pc == address)
			return true;
	}
	return run_has_trap(tracker->run, address);
}

/* Steps over a breakpoint with all threads paused, so that none allocates while it is disarmed. */
static struct error *step_past(struct tracee *tracee, const struct event *event)
{
	TRY(tracee_pause_all(tracee));
	return breakpoint_step_over(tracee, event->tid, event->address);
}

static struct error *on_entry(struct alloc_tracker *tracker, const struct event *event,
			      const struct allocator *allocator)
{
	struct tracee *tracee = &tracker->run->tracee;
	const struct regs *regs = &event->regs;
	struct allocation call = { event->tid, .bytes = arch_argument(regs, allocator->size_arg) };

	TRY(run_find_caller(tracker->run, event, &call.site));
	call.bytes *= allocator->count_arg == NONE ? 1 : arch_argument(regs, allocator->count_arg);
	call.out = allocator->stores_result ? arch_argument(regs, 0) : 0;
	call.name = name_chain(tracker, event, call.site.pc, call.bytes);
	/* With one thread, the entry can stay disarmed until the return, which saves a stop. */
	call.disarmed_entry = tracee_count_threads(tracee) == 1 ? event->address : 0;
	vec_append(&tracker->pending, call);
	tracker->allocations++;
	TRY(breakpoint_arm(tracee, call.site.pc));
	return call.disarmed_entry ? breakpoint_disarm(tracee, event->address) :
				     step_past(tracee, event);
}

static struct error *record(struct alloc_tracker *tracker, const struct allocation *call,
			    uint64_t result)
{
	if (call->out) {
		if ((int)result)
			return NULL;
		TRY(tracee_read(&tracker->run->tracee, call->out, &result, sizeof(result)));
	}
	if (result && result + call->bytes > result && call->name != NO_NAME)
		alloc_map_add_range(&tracker->alloc_map, &tracker->run->layout,
				    (struct range){ result, result + call->bytes }, call->name);
	return NULL;
}

/*
 * Completes the thread's pending allocations whose frames are gone. There can be several: a tail
 * call makes two calls return at once, and an exception leaves one that never returns.
 */
static struct error *on_return(struct alloc_tracker *tracker, const struct event *event)
{
	struct tracee *tracee = &tracker->run->tracee;

	for (size_t i = tracker->pending.count; i--;) {
		struct allocation call = tracker->pending.at[i];

		if (call.tid != event->tid || call.site.sp > arch_sp(&event->regs))
			continue;
		memmove(&tracker->pending.at[i], &tracker->pending.at[i + 1],
			(--tracker->pending.count - i) * sizeof(call));
		if (call.site.pc == event->address)
			TRY(record(tracker, &call, arch_syscall_result(&event->regs)));
		if (call.disarmed_entry)
			TRY(breakpoint_arm(tracee, call.disarmed_entry));
		if (!is_needed(tracker, call.site.pc))
			TRY(breakpoint_disarm(tracee, call.site.pc));
	}
	return NULL;
}

static void give_up(struct alloc_tracker *tracker, const char *why)
{
	tracker->gave_up = why;
	tracker->alloc_map.ranges.count = 0;
}

static struct error *handle_trap(struct alloc_tracker *tracker, const struct event *event)
{
	struct tracee *tracee = &tracker->run->tracee;

	if (tracker->allocations > MAX_ALLOCATIONS ||
	    tracker->spent_ns > MIN(MAX_TRACKING_NS, tracker->max_ns ?: UINT64_MAX)) {
		give_up(tracker,
			tracker->allocations > MAX_ALLOCATIONS ||
					tracker->spent_ns > MAX_TRACKING_NS ?
				"the program allocates too often to follow" :
				"the time limit leaves too little time to follow the allocator");
		return alloc_tracker_leave(tracker);
	}
	vec_each(entry, &tracker->entries) {
		if (entry->address == event->address)
			return on_entry(tracker, event, entry->allocator);
	}
	TRY(on_return(tracker, event));
	/* Another thread's call, or an outer one, is still to return here. */
	return breakpoint_is_armed(tracee, event->address) &&
			       !run_has_trap(tracker->run, event->address) ?
		       step_past(tracee, event) :
		       NULL;
}

/* Handles a breakpoint, and extends the deadline, since that time is not the target's fault. */
static struct error *on_trap(void *context, const struct event *event)
{
	struct alloc_tracker *tracker = context;
	struct tracee *tracee = &tracker->run->tracee;
	uint64_t start_ns = clock_now_ns();

	TRY(handle_trap(tracker, event));
	tracee->deadline_ns += clock_now_ns() - start_ns + MAX_STOP_NS;
	tracker->spent_ns += clock_now_ns() - start_ns + TYPICAL_STOP_NS;
	return NULL;
}

static void add_entries(struct alloc_tracker *tracker, const struct object *object, uint64_t bias)
{
	vec_each(symbol, &object->symbols) {
		remote_addr address = symbol->address + bias;
		bool wanted = symbol->type == STT_FUNC && !run_has_trap(tracker->run, address) &&
			      (!tracker->entries.count ||
			       tracker->entries.at[tracker->entries.count - 1].address != address);

		for (size_t i = 0; wanted && i < ARRAY_SIZE(allocators); i++) {
			if (strcmp(symbol->name, allocators[i].name) == 0)
				vec_push(&tracker->entries, address, &allocators[i]);
		}
	}
}

static void forget_run(struct alloc_tracker *tracker)
{
	tracker->run = NULL;
	unwinder_deinit(&tracker->unwinder);
	vec_free(&tracker->entries);
	vec_free(&tracker->pending);
	tdestroy(tracker->chains, free);
	tracker->chains = NULL;
}

struct error *alloc_tracker_enter(struct alloc_tracker *tracker, struct run *run)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };

	forget_run(tracker);
	if (tracker->gave_up || !debug_is_built)
		return NULL;
	tracker->run = run;
	tracker->client = (struct breakpoint_client){ on_trap, tracker };
	run->client = &tracker->client;
	run->tracee.watch_syscalls = true;
	TRY(loader_list(&run->tracee, run->tid, &run->target->mappings, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++)
		add_entries(tracker, loaded.objects.at[i], loaded.biases.at[i]);
	vec_each(entry, &tracker->entries)
		TRY(breakpoint_arm(&run->tracee, entry->address));
	return NULL;
}

struct error *alloc_tracker_leave(struct alloc_tracker *tracker)
{
	struct run *run = tracker->run;

	if (!run)
		return NULL;
	vec_each(entry, &tracker->entries)
		TRY(breakpoint_disarm(&run->tracee, entry->address));
	vec_each(call, &tracker->pending) {
		if (!run_has_trap(run, call->site.pc))
			TRY(breakpoint_disarm(&run->tracee, call->site.pc));
	}
	run->client = NULL;
	forget_run(tracker);
	return NULL;
}

bool alloc_tracker_caused_failure(struct alloc_tracker *tracker, const struct error *error)
{
	const struct run *run = tracker->run;

	if (!error || !run || tracker->allocations < HARMLESS_ALLOCATIONS ||
	    !(error->cause == CAUSE_CRASHED || (error->cause == CAUSE_EXITED && run->end.value)))
		return false;
	give_up(tracker, "the program fails when its allocations are slowed down");
	forget_run(tracker);
	return true;
}

void alloc_tracker_name_frames(struct alloc_tracker *tracker, const struct run *run)
{
	CLEANUP(unwinder_deinit) struct unwinder unwinder = { 0 };
	frame_list frames AUTO_VEC =
		unwinder_walk(&unwinder, run->tracee.pid, run->tid, MAX_STACK_FRAMES);
	struct range stack = { UINT64_MAX, 0 };

	vec_each(area, &run->layout.areas) {
		if (area->mapping == MAPPING_STACK)
			stack = (struct range){ MIN(stack.start, area->range.start),
						area->range.end };
	}
	for (size_t i = 0; i + 1 < frames.count; i++) {
		AUTO_FREE char *function = unwinder_function(&unwinder, frames.at[i].pc);
		struct range range = { i ? frames.at[i].sp : stack.start, frames.at[i + 1].sp };

		if (range.start < range.end && range.end <= stack.end)
			alloc_map_add_range(
				&tracker->alloc_map, &run->layout, range,
				alloc_map_add_name(&tracker->alloc_map,
						   xasprintf("%s %s%s",
							     i ? "frame of" : "frames of", function,
							     i ? "" : " and its callees")));
	}
}

void alloc_tracker_deinit(struct alloc_tracker *tracker)
{
	forget_run(tracker);
	alloc_map_deinit(&tracker->alloc_map);
}

void alloc_tracker_reset(struct alloc_tracker *tracker)
{
	alloc_tracker_deinit(tracker);
	*tracker = (struct alloc_tracker){ .max_ns = tracker->max_ns };
}
