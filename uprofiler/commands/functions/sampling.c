#include "commands/functions/sampling.h"

#include <math.h>
#include <sys/param.h>

#include "live/live_call.h"

/* A slice starts short, for programs that end soon, and grows with the time so far. */
#define MIN_SLICE_NS NS_PER_MS
#define MAX_SLICE_NS (20 * NS_PER_MS)
#define ELAPSED_PER_SLICE 50
/* A function has been timed enough after so many calls, tries or time. */
#define WANTED_CALLS 24
#define MAX_ENTERED 64
#define MAX_WATCHED_NS (500.0 * NS_PER_MS)
/* A wait in which no call begins takes long, so it counts as so many turns. */
#define TURNS_PER_WAIT 3
/* A call that the tracer has to time counts only if it takes so many times the overhead of that. */
#define MIN_TIME_PER_OVERHEAD 20

/* How much a process may be disturbed. */
struct pacing {
	size_t max_armed; /* functions at once; a pause lasts until all are disarmed */
	uint64_t max_lead; /* in turns over the function with the fewest, or one would always win */
	uint64_t min_samples; /* before a function is timed */
	uint64_t call_ns; /* a call is given up after this long */
	double gap_per_pause; /* the process runs without breakpoints for so many times a pause */
	uint64_t refresh_ns; /* how long the list of libraries is used, if nothing shows a change */
	int tries; /* at one entry; code is injected at the first two, if it is missing */
};

static const struct pacing launched_pacing = { SIZE_MAX, UINT64_MAX, 1, 5 * NS_PER_S, 0, 0, 3 };
static const struct pacing attached_pacing = { 12, 1, 3, 500 * NS_PER_MS, 60, 200 * NS_PER_MS, 1 };

struct armed_function {
	struct function *function;
	uint64_t bias;
	uint64_t samples; /* the function's count before the slice */
};

struct slice {
	struct sampling *sampling;
	const struct pacing *pacing;
	struct call_limits limits;
	VEC(struct armed_function) armed;
	double pauses_ns; /* what timing a call has cost the process */
	bool was_quiet; /* no call began */
	bool saw_loader; /* the loader is changing its list */
};

static bool wants_calls(const struct function *function)
{
	return function->entries.count && function->call_ns.count < WANTED_CALLS &&
	       function->entered < MAX_ENTERED && function->watched_ns < MAX_WATCHED_NS;
}

static int by_turns(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left,
			      *b = *(struct function *const *)right;

	return ORDER(a->turns, b->turns) ?: ORDER(b->cpu_ns, a->cpu_ns);
}

static bool has_new_library_function(const struct function_table *table,
				     const function_refs *functions)
{
	vec_each(function, functions) {
		if (!(*function)->turns && wants_calls(*function) &&
		    (*function)->object != table->objects.at[0])
			return true;
	}
	return false;
}

/* Chooses the functions to wait for, and prefers those that have had the fewest turns. */
static void choose_functions(struct slice *slice)
{
	struct function_table *table = &slice->sampling->table;
	function_refs leaders AUTO_VEC = function_table_leaders(table, slice->pacing->min_samples);
	uint64_t bias;

	vec_sort(&leaders, by_turns);
	/* The first breakpoint needs an exact list. A later one is refused if the code has changed.
	 */
	if (slice->pacing->refresh_ns && has_new_library_function(table, &leaders))
		function_table_refresh(table);
	vec_each(function, &leaders) {
		if (slice->armed.count == slice->pacing->max_armed ||
		    (slice->armed.count && (*function)->turns - slice->armed.at->function->turns >
						   slice->pacing->max_lead))
			break;
		if (wants_calls(*function) &&
		    function_table_bias(table, (*function)->object, &bias))
			vec_push(&slice->armed, *function, bias, (*function)->samples);
	}
}

static void set_entries(const struct slice *slice)
{
	const struct function_table *table = &slice->sampling->table;
	struct run *run = table->run;

	run->entries.count = 0;
	vec_each(armed, &slice->armed) {
		vec_each(entry, &armed->function->entries)
			vec_push(&run->entries, *entry + armed->bias);
	}
	/* This ends the slice, and so removes the breakpoints, before a library is unloaded. */
	if (table->loaded.hook && !run_is_entry(run, table->loaded.hook))
		vec_push(&run->entries, table->loaded.hook);
}

static struct function *function_entered(const struct slice *slice, remote_addr pc)
{
	vec_each(armed, &slice->armed) {
		vec_each(entry, &armed->function->entries) {
			if (*entry + armed->bias == pc)
				return armed->function;
		}
	}
	return NULL;
}

/* Records a call's CPU time, and its time without the waits for a core. */
static void record_call(const struct sampling *sampling, struct function *function,
			struct live_timing timing)
{
	const struct run *run = sampling->live->run;
	struct thread_times before = sampling->sampler.at_entry,
			    after = thread_times_read(run->tid);
	double call_ns = timing.elapsed_ns - timing.overhead_ns, cpu_ns = call_ns;

	if (timing.elapsed_ns < MIN_TIME_PER_OVERHEAD * timing.overhead_ns)
		return;
	/* The scheduler's times include the two stops, and a goroutine may change its thread. */
	if (after.cpu_ns > before.cpu_ns && !run->goroutine) {
		cpu_ns = fmin(call_ns, (double)(after.cpu_ns - before.cpu_ns));
		call_ns = fmax(cpu_ns, call_ns - (double)(after.queued_ns - before.queued_ns));
	}
	vec_push(&function->call_ns, fmax(call_ns, 1));
	vec_push(&function->call_cpu_ns, fmax(cpu_ns, 1));
}

static size_t injected_pieces(const struct live *live)
{
	return !!live->code.payload.bytes + live->code.stubs.count;
}

/* Times the next call. A thread that had to wait for injected code is still at its entry. */
static struct error *time_call(const struct slice *slice, struct live_timing *timing)
{
	struct live *live = slice->sampling->live;

	for (int tries = 1;; tries++) {
		struct call_limits limits = slice->limits;
		size_t pieces = injected_pieces(live);

		if (tries > 1)
			limits.entry_deadline_ns = clock_now_ns() + MAX_SLICE_NS;

		struct error *error =
			live_time_call(live, &(struct cold_job){ 0 }, 0, limits, timing);

		if (!error || error->cause != CAUSE_AGAIN || tries == slice->pacing->tries ||
		    injected_pieces(live) == pieces)
			return error;
		error_free(error);
	}
}

static struct error *sample_and_time(struct slice *slice)
{
	struct live *live = slice->sampling->live;
	struct run *run = live->run;
	uint64_t calls = run->calls;
	struct live_timing timing;

	set_entries(slice);

	struct error *error = time_call(slice, &timing);
	struct function *function =
		run->calls == calls ? NULL : function_entered(slice, arch_pc(&run->entry));

	slice->pauses_ns = live->call_pauses_ns;
	slice->was_quiet = run->calls == calls;
	slice->saw_loader = !slice->was_quiet && !function;
	if (!function) {
		vec_each(armed, &slice->armed)
			armed->function->turns += TURNS_PER_WAIT;
		return error;
	}
	function->turns++;
	function->entered++;
	if (!error) {
		function->watched_ns += timing.elapsed_ns;
		record_call(slice->sampling, function, timing);
	}
	return error;
}

static struct error *sample_only(struct live *live, uint64_t deadline_ns)
{
	for (struct event event;;)
		TRY(live_next_event(live, deadline_ns, &event));
}

/* Samples are taken only in here, since the main thread reads them in between. */
static struct error *run_slice(void *context)
{
	struct slice *slice = context;
	struct live *live = slice->sampling->live;

	live->sampler = &slice->sampling->sampler.hook;

	struct error *error = slice->armed.count ?
				      sample_and_time(slice) :
				      sample_only(live, slice->limits.entry_deadline_ns);

	live->sampler = NULL;
	/* Only a call is lost if it is unusable, or if its library has just been unloaded. */
	if (!error || live->run->end.kind || live->run->replaced ||
	    (error->cause != CAUSE_TIMEOUT && error->cause != CAUSE_AGAIN &&
	     error->cause != CAUSE_EXITED))
		return error;
	error_free(error);
	return NULL;
}

static void add_samples(struct sampling *sampling, const struct slice *slice)
{
	if (slice->saw_loader ||
	    clock_now_ns() - sampling->table.refreshed_ns >= slice->pacing->refresh_ns)
		function_table_refresh(&sampling->table);
	vec_each(sample, &sampling->sampler.samples)
		function_table_add(
			&sampling->table, sample,
			&stack_sampler_thread(&sampling->sampler, sample->tid)->last_stack);
	stack_sampler_drop_samples(&sampling->sampler);
	vec_each(armed, &slice->armed)
		armed->function->is_in_long_call |=
			slice->was_quiet && armed->function->samples > armed->samples;
}

static struct error *start_sampler(void *context)
{
	struct sampling *sampling = context;

	stack_sampler_start(&sampling->sampler, sampling->live, sampling->seed);
	return NULL;
}

static struct error *run_slices(struct sampling *sampling)
{
	struct live *live = sampling->live;
	const struct pacing *pacing = live->thread.is_started ? &attached_pacing : &launched_pacing;
	uint64_t start_ns = sampling->sampler.start_ns, gap_end_ns = 0;
	uint64_t end_ns = sampling->limit_ns ? start_ns + sampling->limit_ns : UINT64_MAX;

	for (uint64_t now_ns = clock_now_ns(); now_ns < end_ns; now_ns = clock_now_ns()) {
		uint64_t slice_ns =
			MIN(MIN_SLICE_NS + (now_ns - start_ns) / ELAPSED_PER_SLICE, MAX_SLICE_NS);
		struct slice slice = { sampling, .pacing = pacing };

		if (now_ns < gap_end_ns)
			slice_ns = MIN(gap_end_ns - now_ns, MAX_SLICE_NS);
		else
			choose_functions(&slice);
		slice.limits = (struct call_limits){ MIN(clock_now_ns() + slice_ns, end_ns),
						     MIN(pacing->call_ns, end_ns - now_ns) };

		struct error *error = live_execute(live, run_slice, &slice);

		sampling->elapsed_ns = clock_now_ns() - start_ns;
		if (slice.armed.count && live->is_paced)
			gap_end_ns = clock_now_ns() +
				     (uint64_t)(pacing->gap_per_pause * slice.pauses_ns);
		add_samples(sampling, &slice);
		vec_free(&slice.armed);
		TRY(error);
	}
	return NULL;
}

struct error *sampling_run(struct sampling *sampling)
{
	const struct run *run = sampling->live->run;
	struct error *error =
		live_execute(sampling->live, start_sampler, sampling) ?: run_slices(sampling);

	live_deinit(sampling->live);
	if (!error || (!run->end.kind && !run->replaced))
		return error;
	error_free(error);
	return NULL;
}

void sampling_deinit(struct sampling *sampling)
{
	stack_sampler_deinit(&sampling->sampler);
	function_table_deinit(&sampling->table);
	sampling->elapsed_ns = 0;
}
