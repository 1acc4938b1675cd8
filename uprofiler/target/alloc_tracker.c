#include "target/alloc_tracker.h"

#include <search.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "memmap/loader.h"
#include "ptrace/breakpoint.h"
#include "util/clock.h"

#define PATIENCE_NS (15 * NS_PER_S)
/* Following so many takes a few seconds. */
#define MOST_ALLOCATIONS 150000
#define STOP_NS (50 * NS_PER_US)
#define USUAL_STOP_NS (5 * NS_PER_US)
/* So few delay a program by some milliseconds. */
#define HARMLESS_ALLOCATIONS 100
#define MOST_SITE_FRAMES 24
#define MOST_STACK_FRAMES 100000
/* Of the stack at an allocator's entry, in which the return addresses tell one chain from another.
 */
#define CHAIN_WORDS 128
#define SCRAMBLE 0x9e3779b97f4a7c15
#define NO_NAME UINT32_MAX
#define NONE (-1)

/* Which arguments give the size. */
struct allocator {
	const char *name;
	int bytes, times;
	bool stores_result;
};

static const struct allocator allocators[] = {
	{ "malloc", 0, NONE, false },	{ "calloc", 0, 1, false },
	{ "realloc", 1, NONE, false },	{ "aligned_alloc", 1, NONE, false },
	{ "memalign", 1, NONE, false }, { "posix_memalign", 2, NONE, true },
	{ "valloc", 0, NONE, false },	{ "mallocx", 0, NONE, false },
	{ "mmap", 1, NONE, false },	{ "mremap", 2, NONE, false },
	{ "_Znwm", 0, NONE, false },	{ "_Znam", 0, NONE, false },
};

struct chain {
	uint64_t hash;
	uint32_t name;
};

static int by_hash(const void *a, const void *b)
{
	return ORDER(((const struct chain *)a)->hash, ((const struct chain *)b)->hash);
}

/* A word that only looks like a return address costs another walk, and no more. */
static uint64_t hash_chain(const struct census *census, const struct event *event,
			   remote_addr caller)
{
	const struct run *run = census->run;
	uint64_t words[CHAIN_WORDS], hash = caller * SCRAMBLE;
	ssize_t bytes =
		pread(run->tracee.memory, words, sizeof(words), (off_t)arch_sp(&event->regs));

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*words); i++) {
		if (unwinder_knows(&census->unwinder, words[i]))
			hash = (hash ^ words[i] ^ (uint64_t)i << 56) * SCRAMBLE + (hash >> 29);
	}
	return hash;
}

static uint32_t name_chain(struct census *census, const struct event *event, remote_addr caller)
{
	struct chain key = { hash_chain(census, event, caller), NO_NAME };
	struct chain **known = tfind(&key, &census->chains, by_hash);

	if (known)
		return (*known)->name;

	frame_list frames AUTO_VEC = unwinder_walk(&census->unwinder, census->run->tracee.pid,
						   event->tid, MOST_SITE_FRAMES);

	/* An allocator without unwinding tables, such as musl's, shows only its caller. */
	if (frames.count && (frames.count < 2 || frames.at[1].pc + 1 != caller)) {
		frames.count = 1;
		vec_push(&frames, .pc = caller - 1);
	}

	char *site = unwinder_call_site(&census->unwinder, &frames);

	key.name = site ? owners_add_name(&census->owners, site) : NO_NAME;
	tsearch(memcpy(xcalloc(1, sizeof(key)), &key, sizeof(key)), &census->chains, by_hash);
	return key.name;
}

static bool is_needed(const struct census *census, remote_addr address)
{
	vec_each(call, &census->pending) {
		if (call->site.pc == address)
			return true;
	}
	return run_has_trap(census->run, address);
}

/* No other thread may allocate while the trap is out. */
static struct error *step_past(struct tracee *tracee, const struct event *event)
{
	TRY(tracee_pause_all(tracee));
	return breakpoint_step_over(tracee, event->tid, event->address);
}

static struct error *on_entry(struct census *census, const struct event *event,
			      const struct allocator *allocator)
{
	struct tracee *tracee = &census->run->tracee;
	const struct regs *regs = &event->regs;
	struct allocation call = { event->tid, .bytes = arch_argument(regs, allocator->bytes) };

	TRY(run_find_caller(census->run, event, &call.site));
	call.bytes *= allocator->times == NONE ? 1 : arch_argument(regs, allocator->times);
	call.out = allocator->stores_result ? arch_argument(regs, 0) : 0;
	call.name = name_chain(census, event, call.site.pc);
	/* With one thread, no call can slip by while the trap is out, and that saves a stop. */
	call.lifted = tracee_count_threads(tracee) == 1 ? event->address : 0;
	vec_append(&census->pending, call);
	census->allocations++;
	TRY(breakpoint_arm(tracee, call.site.pc));
	return call.lifted ? breakpoint_disarm(tracee, event->address) : step_past(tracee, event);
}

static struct error *record(struct census *census, const struct allocation *call, uint64_t result)
{
	if (call->out) {
		if ((int)result)
			return NULL;
		TRY(tracee_read(&census->run->tracee, call->out, &result, sizeof(result)));
	}
	if (result && result + call->bytes > result && call->name != NO_NAME)
		owners_claim(&census->owners, &census->run->layout,
			     (struct range){ result, result + call->bytes }, call->name);
	return NULL;
}

/* A tail call makes two calls return at once, and an exception leaves one that never does. */
static struct error *on_return(struct census *census, const struct event *event)
{
	struct tracee *tracee = &census->run->tracee;

	for (size_t i = census->pending.count; i--;) {
		struct allocation call = census->pending.at[i];

		if (call.tid != event->tid || call.site.sp > arch_sp(&event->regs))
			continue;
		memmove(&census->pending.at[i], &census->pending.at[i + 1],
			(--census->pending.count - i) * sizeof(call));
		if (call.site.pc == event->address)
			TRY(record(census, &call, arch_syscall_result(&event->regs)));
		if (call.lifted)
			TRY(breakpoint_arm(tracee, call.lifted));
		if (!is_needed(census, call.site.pc))
			TRY(breakpoint_disarm(tracee, call.site.pc));
	}
	return NULL;
}

static void give_up(struct census *census, const char *why)
{
	census->gave_up = why;
	census->owners.claims.count = 0;
}

static struct error *follow(struct census *census, const struct event *event)
{
	struct tracee *tracee = &census->run->tracee;

	if (census->allocations > MOST_ALLOCATIONS ||
	    census->spent_ns > MIN(PATIENCE_NS, census->most_ns ?: UINT64_MAX)) {
		give_up(census, "the program allocates too often to follow");
		return census_leave(census);
	}
	vec_each(entry, &census->entries) {
		if (entry->address == event->address)
			return on_entry(census, event, entry->allocator);
	}
	TRY(on_return(census, event));
	/* Another thread's call, or an outer one, is still to return here. */
	return breakpoint_is_armed(tracee, event->address) &&
			       !run_has_trap(census->run, event->address) ?
		       step_past(tracee, event) :
		       NULL;
}

/* The time that this takes is not the target's fault. */
static struct error *on_trap(void *context, const struct event *event)
{
	struct census *census = context;
	struct tracee *tracee = &census->run->tracee;
	uint64_t start_ns = clock_now_ns();

	TRY(follow(census, event));
	tracee->deadline_ns += clock_now_ns() - start_ns + STOP_NS;
	census->spent_ns += clock_now_ns() - start_ns + USUAL_STOP_NS;
	return NULL;
}

static void add_entries(struct census *census, const struct object *object, uint64_t bias)
{
	vec_each(symbol, &object->symbols) {
		remote_addr address = symbol->address + bias;
		bool wanted = symbol->type == STT_FUNC && !run_has_trap(census->run, address) &&
			      (!census->entries.count ||
			       census->entries.at[census->entries.count - 1].address != address);

		for (size_t i = 0; wanted && i < ARRAY_SIZE(allocators); i++) {
			if (strcmp(symbol->name, allocators[i].name) == 0)
				vec_push(&census->entries, address, &allocators[i]);
		}
	}
}

static void forget_run(struct census *census)
{
	census->run = NULL;
	unwinder_deinit(&census->unwinder);
	vec_free(&census->entries);
	vec_free(&census->pending);
	tdestroy(census->chains, free);
	census->chains = NULL;
}

struct error *census_enter(struct census *census, struct run *run)
{
	CLEANUP(loaded_deinit) struct loaded loaded = { 0 };

	forget_run(census);
	if (census->gave_up || !debug_is_built)
		return NULL;
	census->run = run;
	census->guest = (struct run_guest){ on_trap, census };
	run->guest = &census->guest;
	run->tracee.watch_syscalls = true;
	TRY(loader_list(&run->tracee, run->tid, &run->target->catalog, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++)
		add_entries(census, loaded.objects.at[i], loaded.biases.at[i]);
	vec_each(entry, &census->entries)
		TRY(breakpoint_arm(&run->tracee, entry->address));
	return NULL;
}

struct error *census_leave(struct census *census)
{
	struct run *run = census->run;

	if (!run)
		return NULL;
	vec_each(entry, &census->entries)
		TRY(breakpoint_disarm(&run->tracee, entry->address));
	vec_each(call, &census->pending) {
		if (!run_has_trap(run, call->site.pc))
			TRY(breakpoint_disarm(&run->tracee, call->site.pc));
	}
	run->guest = NULL;
	forget_run(census);
	return NULL;
}

bool census_takes_blame(struct census *census, const struct error *error)
{
	const struct run *run = census->run;

	if (!error || !run || census->allocations < HARMLESS_ALLOCATIONS ||
	    !(error->cause == CAUSE_CRASHED || (error->cause == CAUSE_EXITED && run->end.value)))
		return false;
	give_up(census, "the program fails when its allocations are slowed down");
	forget_run(census);
	return true;
}

void census_name_frames(struct census *census, const struct run *run)
{
	CLEANUP(unwinder_deinit) struct unwinder unwinder = { 0 };
	frame_list frames AUTO_VEC =
		unwinder_walk(&unwinder, run->tracee.pid, run->tid, MOST_STACK_FRAMES);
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
			owners_claim(
				&census->owners, &run->layout, range,
				owners_add_name(&census->owners,
						xasprintf("%s %s%s", i ? "frame of" : "frames of",
							  function, i ? "" : " and its callees")));
	}
}

void census_deinit(struct census *census)
{
	forget_run(census);
	owners_deinit(&census->owners);
}
