#include "plan/huge_promoter.h"

#include <sys/param.h>

#include "plan/located_objects.h"
#include "platform/memory.h"

/* This many call sites, out of this many frames, tell two objects apart. */
#define MAX_SITES 4
#define MAX_FRAMES 32
/* A survey notes the call sites of this many smaller blocks, to tell an object that grows. */
#define MAX_SMALL_SITES 200
#define MIN_SMALL_BYTES (128U << 10)

static uint64_t huge_bytes(const struct huge_promoter *promoter)
{
	return promoter->plan->huge_page_bytes;
}

static bool is_same_object(const struct plan_object *a, const struct plan_object *b)
{
	if (a->region != b->region || a->stack.count != b->stack.count)
		return false;
	for (size_t i = 0; i < a->stack.count; i++) {
		if (strcmp(a->stack.at[i], b->stack.at[i]) != 0)
			return false;
	}
	return a->stack.count || strcmp(a->name, b->name) == 0;
}

/* Returns the index of the object @key in @objects, or their count. */
static size_t find_object(const plan_object_list *objects, const struct plan_object *key)
{
	size_t index = 0;

	while (index < objects->count && !is_same_object(&objects->at[index], key))
		index++;
	return index;
}

/* Returns how much is mapped of the object at @index, or with SIZE_MAX, of all objects. */
static uint64_t mapped_bytes(const struct huge_promoter *promoter, size_t index)
{
	uint64_t bytes = 0;

	vec_each(known, &promoter->ranges) {
		if (index == SIZE_MAX || known->object == index)
			bytes += known->range.end - known->range.start;
	}
	return bytes;
}

static bool is_in_call(const struct run *run)
{
	return run->calls >= run->wanted_call;
}

static void record(struct huge_promoter *promoter, size_t index, const struct plan_object *key,
		   struct range range)
{
	plan_object_list *objects = &promoter->survey->objects;
	bool is_repeated = index < objects->count ||
			   find_object(&promoter->small_sites, key) < promoter->small_sites.count;

	if (index == objects->count)
		vec_append(objects, plan_object_copy(key));
	if (is_repeated)
		objects->at[index].allocated =
			is_in_call(promoter->run) ? ALLOCATED_IN_CALL : ALLOCATED_BEFORE_CALL;
	vec_push(&promoter->ranges, range, index);
	objects->at[index].bytes =
		MAX(objects->at[index].bytes, (int64_t)mapped_bytes(promoter, index));
}

/* What has to happen before a range can be advised, and after. */
struct promotion {
	pid_t tid;
	bool at_syscall; /* the thread is at a syscall-exit stop */
	bool is_in_use; /* the range may have small pages already, which have to be collapsed */
	bool is_advised; /* it has grown out of a range that was promoted, and kept that advice */
};

static struct error *promote(struct huge_promoter *promoter, size_t index, struct range range,
			     struct promotion how)
{
	struct tracee *tracee = &promoter->run->tracee;
	uint64_t bytes = range.end - range.start;
	bool accepted;

	/* Advice on a part would split the mapping, and mremap() fails across a split. */
	bool fits =
		mapped_bytes(promoter, SIZE_MAX) + bytes <= (uint64_t)promoter->plan->budget_bytes;

	promoter->seen[index] = true;
	promoter->refused_bytes = MAX(promoter->refused_bytes, fits ? 0 : bytes);
	if (promoter->detaches && !is_in_call(promoter->run) &&
	    !memchr(promoter->seen, false, promoter->plan->objects.count))
		tracee->deadline_ns = clock_now_ns() + FOLLOW_TIMEOUT_NS;
	if (!fits && !how.is_advised)
		return NULL;
	TRY(remote_check_allowed(tracee, how.tid));
	if (how.at_syscall)
		TRY(remote_leave_syscall(tracee, how.tid));
	TRY(remote_advise(tracee, how.tid, range, fits ? MADV_HUGEPAGE : MADV_NOHUGEPAGE,
			  &accepted));
	if (!fits || !accepted)
		return NULL;
	vec_push(&promoter->ranges, range, index);
	promoter->promoted_bytes = MAX(promoter->promoted_bytes, mapped_bytes(promoter, SIZE_MAX));
	return how.is_in_use ? remote_advise(tracee, how.tid, range, MADV_COLLAPSE, &accepted) :
			       NULL;
}

/* Records or promotes @range, which belongs to the object @key. */
static struct error *handle(struct huge_promoter *promoter, const struct plan_object *key,
			    struct range range, struct promotion how)
{
	const plan_object_list *objects = &promoter->plan->objects;
	size_t index = find_object(objects, key);

	if (!promoter->survey)
		return index < objects->count ? promote(promoter, index, range, how) : NULL;
	/* A mapping beyond the free memory only reserves addresses, and huge pages would fill it
	 * up. */
	if (range.end - range.start < memory_amount(MEMORY_ALL_NODES).available_bytes / 2)
		record(promoter, index, key, range);
	return NULL;
}

static bool wants_call_sites(const struct huge_promoter *promoter)
{
	vec_each(object, &promoter->plan->objects) {
		if (object->region == REGION_ANON)
			return true;
	}
	return promoter->survey;
}

static struct error *handle_block(struct huge_promoter *promoter, struct range range,
				  struct promotion how)
{
	if (!wants_call_sites(promoter))
		return NULL;

	frame_list frames AUTO_VEC =
		unwinder_walk(&promoter->unwinder, promoter->run->tracee.pid, how.tid, MAX_FRAMES);
	CLEANUP(string_list_deinit)
	string_list sites = unwinder_call_sites(&promoter->unwinder, &frames, MAX_SITES);

	vec_each(site, &sites) {
		AUTO_FREE char *raw = *site;

		*site = text_utf8(raw);
	}

	struct plan_object key = { sites.count ? sites.at[0] : "large blocks", REGION_ANON,
				   .stack = sites };

	if (range.end - range.start >= huge_bytes(promoter))
		return handle(promoter, &key, range, how);
	vec_append(&promoter->small_sites, plan_object_copy(&key));
	return NULL;
}

/* Handles a brk(). A heap that grows in small steps gets each huge page once it covers all of it.
 */
static struct error *follow_heap(struct huge_promoter *promoter, pid_t tid, struct range grown)
{
	struct range heap = promoter->run->layout.heap;
	struct range blocks = { roundup(MAX(promoter->heap_end, heap.start), huge_bytes(promoter)),
				heap.end & -huge_bytes(promoter) };

	if (grown.end >= grown.start + huge_bytes(promoter)) {
		promoter->heap_end = grown.end;
		return handle_block(promoter, grown, (struct promotion){ tid, .at_syscall = true });
	}
	if (blocks.start >= blocks.end) {
		promoter->heap_end = MIN(promoter->heap_end, heap.end);
		return NULL;
	}
	promoter->heap_end = blocks.end;
	return handle(promoter, &(struct plan_object){ HEAP_OBJECT_NAME, .region = REGION_HEAP },
		      blocks, (struct promotion){ tid, true, .is_in_use = true });
}

/* Takes the memory that is no longer mapped out of the promoter's ranges. */
static void forget(struct huge_promoter *promoter, struct range gone)
{
	for (size_t i = promoter->ranges.count; gone.start < gone.end && i--;) {
		struct range *range = &promoter->ranges.at[i].range;

		if (gone.start <= range->start)
			range->start = MAX(range->start, gone.end);
		else if (gone.end >= range->end)
			range->end = MIN(range->end, gone.start);
		if (range->start >= range->end)
			promoter->ranges.at[i] = promoter->ranges.at[--promoter->ranges.count];
	}
}

/* Returns a promoted range that @range overlaps, or with @or_adjoins also one that it adjoins. */
static const struct promoted_range *find_promoted(const struct huge_promoter *promoter,
						  struct range range, bool or_adjoins)
{
	vec_each(known, &promoter->ranges) {
		if (!promoter->survey && range.start < known->range.end + or_adjoins &&
		    known->range.start < range.end + or_adjoins)
			return known;
	}
	return NULL;
}

/* Handles a successful mmap() or mremap(). */
static struct error *follow_mapping(struct huge_promoter *promoter, const struct event *event,
				    const struct syscall_ranges *affected)
{
	const struct syscall *call = &event->syscall;
	const struct layout *layout = &promoter->run->layout;
	bool remaps = call->number == SYS_mremap;
	struct range range = affected->ranges[remaps];
	const struct area *area = layout_first(layout, range.start);
	uint64_t flags = remaps ? 0 : call->args[3], bytes = range.end - range.start;
	/* A mapping that the program puts beside an object must merge with it, as it would alone.
	 */
	const struct promoted_range *grown =
		call->args[0] ? find_promoted(promoter, affected->ranges[0], !remaps) : NULL;
	size_t object = grown ? grown->object : 0;
	struct promotion how = { event->tid, true, flags & MAP_POPULATE, grown && remaps };

	forget(promoter, affected->ranges[0]);
	if (!layout_within(layout, area, range) || area->region != REGION_ANON || area->shared ||
	    area->special || (flags & MAP_STACK))
		return NULL;
	if (grown)
		return promote(promoter, object, range, how);
	/* The loader maps a library's variables like this, and those are objects by their names. */
	if ((flags & MAP_FIXED) && !promoter->has_variables)
		return NULL;
	if (bytes < huge_bytes(promoter) && (!promoter->survey || bytes < MIN_SMALL_BYTES ||
					     promoter->small_sites.count >= MAX_SMALL_SITES))
		return NULL;
	return handle_block(promoter, range, how);
}

static struct error *follow_syscall(struct huge_promoter *promoter, const struct event *event,
				    const struct syscall_ranges *affected)
{
	switch (event->syscall.number) {
	case SYS_brk:
		forget(promoter, (struct range){ page_ceil(promoter->run->layout.heap.end),
						 page_ceil(promoter->heap_end) });
		return follow_heap(promoter, event->tid, affected->ranges[1]);
	case SYS_munmap:
		forget(promoter, affected->ranges[0]);
		return NULL;
	case SYS_mmap:
	case SYS_mremap:
		return follow_mapping(promoter, event, affected);
	default:
		return NULL;
	}
}

static struct error *on_event(void *context, const struct event *event,
			      const struct syscall_ranges *affected)
{
	struct huge_promoter *promoter = context;
	struct run *run = promoter->run;
	struct stopwatch stopwatch = run->tracee.stopwatch;
	uint64_t start_ns = clock_now_ns();

	/* System calls are not watched in a wrapper, and none can be injected there. */
	if (event->kind != EVENT_SYSCALL_EXIT || !run->tracee.watch_syscalls)
		return NULL;
	if (!huge_promoter_is_done(promoter)) {
		if (!syscall_failed(event->syscall.result))
			TRY(follow_syscall(promoter, event, affected));
		run->tracee.stopwatch = stopwatch;
		if (is_in_call(run))
			promoter->call_overhead_ns +=
				(double)(clock_now_ns() - start_ns) +
				target_overhead_ns(run->target,
						   &(struct stopwatch){ .syscall_stops = 2 });
	}
	return promoter->detaches && huge_promoter_is_done(promoter) ?
		       error_because(CAUSE_DETACH, error_new(STATUS_OK, NULL, "all are placed")) :
		       NULL;
}

void huge_promoter_init(struct huge_promoter *promoter, struct target *target)
{
	promoter->plan = promoter->survey ?: promoter->plan;
	promoter->seen = xcalloc(promoter->plan->objects.count, sizeof(*promoter->seen));
	promoter->observer = (struct run_observer){ on_event, promoter };
	promoter->target = target;
	target->launch_observer = &promoter->observer;
}

void huge_promoter_deinit(struct huge_promoter *promoter)
{
	if (promoter->target)
		promoter->target->launch_observer = NULL;
	unwinder_deinit(&promoter->unwinder);
	vec_free(&promoter->ranges);
	plan_objects_deinit(&promoter->small_sites);
	free(promoter->seen);
	*promoter = (struct huge_promoter){ 0 };
}

struct error *huge_promoter_add_variables(struct huge_promoter *promoter)
{
	CLEANUP(located_objects_deinit) located_object_list variables = { 0 };

	promoter->has_variables = true;
	TRY(located_objects_add_variables(&variables, promoter->run, huge_bytes(promoter)));
	vec_each(variable, &variables)
		TRY(handle(promoter, &variable->key, variable->range,
			   (struct promotion){ promoter->run->tid, .is_in_use = true }));
	return NULL;
}

bool huge_promoter_is_done(const struct huge_promoter *promoter)
{
	const struct run *run = promoter->run;

	if (run->calls > run->wanted_call || (is_in_call(run) && !run->in_call))
		return true;
	for (size_t i = 0; !promoter->survey && i < promoter->plan->objects.count; i++) {
		const struct plan_object *object = &promoter->plan->objects.at[i];
		bool is_variable = object->region == REGION_DATA || object->region == REGION_LIBS;

		/* Another input may make more blocks, so the way to the call is always watched for
		 * them. */
		if (!is_variable && !is_in_call(run))
			return false;
		if (object->allocated == ALLOCATED_ONCE ? !promoter->seen[i] :
							  object->allocated == ALLOCATED_IN_CALL)
			return false;
	}
	return !promoter->survey;
}
