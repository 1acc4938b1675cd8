/* Enters and leaves regions, chooses the executions that are counted, and times them. */
#include "runtime.h"

/* Every execution of a region is timed if the mean one lasts longer than this many clock reads. */
#define LONG_IN_CLOCK_READS 400
/* The token of a call that was not recorded. Its depth is too large to end any execution. */
#define LOST_TOKEN (UINT64_MAX - 1)

/* Returns the next number from a linear congruential generator with Knuth's MMIX constants. */
static uint64_t next_random(struct rt_thread *thread)
{
	thread->random = thread->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return thread->random >> 24;
}

/*
 * Decides how to measure the execution that is about to begin. The first execution is counted, and
 * then a random one in each sampling period (stratified sampling), so that the samples cannot alias
 * with a periodic program. The others run plain code, whose time needs no correction.
 */
static enum rt_mode choose_mode(struct rt_thread *thread, struct rt_region *region)
{
	uint64_t period = rt_process.segment->period;

	if (thread->context || period <= 1 || rt_throttle.idles)
		return RT_COUNTED;
	if (region->until_sample) {
		bool timed = region->time_all || region->until_sample == region->timed_at;

		region->until_sample--;
		return timed ? RT_TIMED : RT_SKIPPED;
	}

	uint64_t position = next_random(thread) % period;

	region->until_sample = region->period_left + position;
	region->period_left = period - 1 - position;
	/*
	 * Time the execution halfway to the next sample, when the caches hold the plain code again.
	 * If none has been timed yet, time the very next one.
	 */
	region->timed_at =
		region->stats->timed ? (region->until_sample + 1) / 2 : region->until_sample;
	return RT_COUNTED;
}

/* Starts timing an execution. For a counted one, also switches to the region's counters. */
static void start_clock(struct rt_thread *thread, struct rt_region *region)
{
	struct bbprof_tally *stats = region->stats;

	if (region->mode == RT_COUNTED) {
		stats->counted++;
		rt_thread_switch(thread);
		region->start_bytes = thread->bytes;
		stats->open_events = rt_process.segment->event_count > 0;
		if (stats->open_events)
			rt_thread_read_events(thread, region->start_events);
	}
	stats->open_counted = region->mode == RT_COUNTED;
	region->start_cost_ns = thread->cost_ns;
	thread->cost_ns += rt_process.clock_cost_ns;
	stats->open_ns = region->start_ns = rt_now_ns();
	if (!stats->first_ns)
		stats->first_ns = region->start_ns;
}

static bool open_region(struct rt_thread *thread, struct rt_region *region, enum rt_mode mode)
{
	if (thread->open_count == RT_MAX_OPEN) {
		rt_set_error_flag(BBPROF_TROUBLE_FULL);
		return false;
	}
	thread->open[thread->open_count++] = region;
	region->depth = 1;
	region->mark = ++thread->last_mark;
	region->mode = mode;
	if (mode != RT_SKIPPED)
		start_clock(thread, region);
	return true;
}

/* Adds the perf events since the start of the execution to the region's stats. */
static void add_events(struct rt_thread *thread, struct rt_region *region)
{
	uint64_t events[BBPROF_MOST_EVENTS];

	if (rt_process.segment->event_count)
		rt_thread_read_events(thread, events);
	for (size_t i = 0; i < rt_process.segment->event_count; i++) {
		if (events[i] > region->start_events[i]) {
			region->stats->events[i] += events[i] - region->start_events[i];
			region->start_events[i] = events[i];
		}
	}
	region->stats->open_events = false;
}

/* Adds the events and the bytes of a counted execution that has ended to the region's stats. */
static void add_sample(struct rt_thread *thread, struct rt_region *region)
{
	struct bbprof_tally *stats = region->stats;
	uint64_t bytes = thread->bytes - region->start_bytes;

	add_events(thread, region);
	stats->outlived += rt_spawned_count(stats);
	if (rt_process.segment->period <= 1)
		return;
	if (!stats->sampled++) {
		stats->first_bytes = bytes;
		return;
	}
	stats->sum_bytes += (double)bytes;
	stats->sum_squares += (double)bytes * (double)bytes;
}

/*
 * Adds the time of an execution to the region's stats, less the runtime's overhead during it, which
 * includes the overhead of nested regions.
 */
static void stop_clock(struct rt_thread *thread, struct rt_region *region)
{
	struct bbprof_tally *stats = region->stats;
	uint64_t now_ns = rt_now_ns(), ns = now_ns - region->start_ns;
	uint64_t cost_ns = thread->cost_ns - region->start_cost_ns;

	thread->cost_ns += rt_process.clock_cost_ns;
	ns = ns > cost_ns ? ns - cost_ns : 0;
	stats->open_ns = 0;
	stats->last_ns = now_ns;
	if (region->mode == RT_COUNTED) {
		stats->counted_ns += ns;
		return;
	}
	stats->timed++;
	stats->timed_ns += ns;
	region->time_all =
		stats->timed_ns > stats->timed * LONG_IN_CLOCK_READS * rt_process.clock_cost_ns;
}

static void close_region(struct rt_thread *thread, struct rt_region *region)
{
	unsigned int at = --thread->open_count;

	if (region->mode != RT_SKIPPED)
		stop_clock(thread, region);
	/* Remove the region from the list. Regions may overlap, so it need not be the last. */
	for (struct rt_region *moved = thread->open[at]; moved != region;) {
		struct rt_region *before = thread->open[--at];

		thread->open[at] = moved;
		moved = before;
	}
	region->depth = 0;
	if (region->mode == RT_COUNTED) {
		rt_thread_switch(thread);
		add_sample(thread, region);
	}
}

/* Returns this thread's state for the region that @site names, or NULL if it cannot be counted. */
static struct rt_region *region_at(struct rt_site *site)
{
	uint64_t id = __atomic_load_n(&site->region, __ATOMIC_RELAXED);
	struct rt_thread *thread = rt_self;

	if (__builtin_expect(thread && thread->regions[id].stats, 1))
		return &thread->regions[id];
	thread = rt_thread_get();
	return thread ? rt_region_get(thread, rt_region_of(site)) : NULL;
}

static uint64_t is_counting(void)
{
	return rt_self && rt_self->context;
}

uint64_t bbprof_rt_begin(struct rt_site *site)
{
	uint64_t token = LOST_TOKEN;

	if (!rt_process.segment || rt_busy)
		return token;
	rt_busy = true;

	struct rt_region *region = region_at(site);

	if (region && region->depth) {
		region->stats->calls++;
		token = region->depth++ << 1;
	} else if (region && open_region(rt_self, region, choose_mode(rt_self, region))) {
		region->stats->calls++;
		region->stats->executions++;
		token = 0;
	}
	rt_busy = false;
	return token | is_counting();
}

uint64_t bbprof_rt_end(struct rt_site *site, uint64_t token, uint64_t ending)
{
	if (!rt_process.segment || rt_busy)
		return 0;
	rt_busy = true;

	struct rt_region *region = region_at(site);
	uint64_t depth = token >> 1;

	if (region && ending != RT_ENDED)
		++*(ending == RT_UNWOUND ? &region->stats->unwound : &region->stats->unbalanced);
	if (region && ending != RT_NEVER_BEGUN && region->depth > depth) {
		region->depth = depth;
		if (!depth)
			close_region(rt_self, region);
	}
	rt_busy = false;
	return is_counting();
}

void rt_regions_enter_program(struct rt_thread *thread)
{
	static struct rt_site site = { .name = BBPROF_WHOLE_PROGRAM };
	struct rt_region *region = region_at(&site);

	thread->in_program = true;
	if (!region)
		return;
	/* A thread that was started inside the region has joined it already. */
	if (!region->depth && open_region(thread, region, RT_COUNTED)) {
		region->stats->calls++;
		region->stats->executions++;
	}
	/* With a mark of 0, only the exit of the thread closes the region. */
	region->mark = 0;
}

void rt_regions_close_since(struct rt_thread *thread, uint64_t mark, bool unwound)
{
	for (unsigned int i = thread->open_count; i--;) {
		struct rt_region *region = thread->open[i];

		if (region->mark < mark)
			continue;
		region->stats->unwound += unwound;
		close_region(thread, region);
	}
}

void rt_regions_add_open_events(struct rt_thread *thread)
{
	for (unsigned int i = 0; i < thread->open_count; i++) {
		if (thread->open[i]->mode == RT_COUNTED)
			add_events(thread, thread->open[i]);
	}
}

void rt_regions_reopen(struct rt_thread *thread)
{
	unsigned int count = thread->open_count;

	thread->open_count = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct rt_region *region = thread->open[i];

		if (!rt_process.record ||
		    !rt_region_get(thread, (uint64_t)(region - thread->regions))) {
			region->depth = 0;
			continue;
		}
		thread->open[thread->open_count++] = region;
		region->stats->executions++;
		if (region->mode != RT_SKIPPED)
			start_clock(thread, region);
	}
}

uint64_t bbprof_rt_mark(void)
{
	return rt_self ? rt_self->last_mark + 1 : 1;
}

static void close_since(uint64_t mark, bool unwound)
{
	if (!rt_self || rt_busy)
		return;
	rt_busy = true;
	rt_regions_close_since(rt_self, mark, unwound);
	rt_busy = false;
}

void bbprof_rt_unwind(uint64_t mark)
{
	close_since(mark, true);
}

void bbprof_rt_leave(uint64_t mark)
{
	close_since(mark, false);
}

const struct bbprof_context *bbprof_rt_context(void)
{
	return is_counting() ? rt_self->context->record : NULL;
}

/* Opens the regions of another thread's @context on @thread, outermost first. */
static void join(struct rt_thread *thread, const struct bbprof_context *context)
{
	if (!context)
		return;
	join(thread, rt_at(context->outer));

	uint64_t id = ((const struct bbprof_tally *)rt_at(context->tally))->region;
	struct rt_region *region = id < RT_MAX_REGIONS ? rt_region_get(thread, id) : NULL;

	if (region && !region->depth && open_region(thread, region, RT_COUNTED))
		region->stats->joins++;
}

uint64_t bbprof_rt_join(const struct bbprof_context *context)
{
	uint64_t mark = bbprof_rt_mark();

	if (context && !rt_busy) {
		rt_busy = true;
		join(rt_thread_get(), context);
		rt_busy = false;
	}
	return mark;
}
