#include "target/call_timing.h"

#include <inttypes.h>

#include "stats/summary.h"
#include "target/nonlocal_exit.h"
#include "util/text.h"

/* A call is suspiciously short if the longest or the median call takes this many times as long. */
#define SHORT_CALL_RATIO 10
/* One interrupt can lengthen any call by this much, so the longest call must exceed it too. */
#define MAX_JITTER_NS 200e3

struct error *calls_make(struct run *run, call_list *calls)
{
	TRY(nonlocal_exit_watch(run));
	TRY(run_to_return(run, NULL));
	if (calls)
		vec_append(calls, run->tracee.stopwatch);
	return NULL;
}

struct error *calls_reach(struct run *run, call_list *calls)
{
	for (;;) {
		TRY(run_to_entry(run, NULL));
		if (run->calls == run->wanted_call)
			return nonlocal_exit_forget(run);
		TRY(calls_make(run, calls));
	}
}

struct error *calls_make_wanted(struct run *run, call_list *calls)
{
	TRY(calls_make(run, calls));
	while (run->calls < run_last_call(run))
		TRY(run_to_entry(run, NULL) ?: calls_make(run, calls));
	return NULL;
}

struct error *calls_time_all(struct run *run, call_list *calls, size_t max)
{
	struct error *error = NULL;

	while (!error && calls->count < max) {
		run->tracee.watch_syscalls = true;
		error = run_to_entry(run, NULL);
		run->tracee.watch_syscalls = run->sigtrap.handler;
		error = error ?: calls_make(run, calls);
	}
	if (error && calls->count &&
	    (error->cause == CAUSE_EXITED || error->cause == CAUSE_CRASHED ||
	     error->cause == CAUSE_REENTERED || error->cause == CAUSE_DETACH)) {
		error_free(error);
		return NULL;
	}
	return error;
}

uint64_t calls_longest(const struct target *target, const call_list *calls)
{
	size_t longest = 0;

	for (size_t i = 1; i < calls->count; i++) {
		if (target_elapsed_ns(target, &calls->at[i]) >
		    target_elapsed_ns(target, &calls->at[longest]))
			longest = i;
	}
	return longest + 1;
}

void calls_warn_if_short(const struct target *target, const call_list *calls, uint64_t call,
			 warning_list *warnings)
{
	if (call > calls->count)
		return;

	AUTO_FREE double *all_ns = xcalloc(calls->count, sizeof(*all_ns));

	for (size_t i = 0; i < calls->count; i++)
		all_ns[i] = target_elapsed_ns(target, &calls->at[i]);

	uint64_t longest = calls_longest(target, calls);
	double own_ns = all_ns[call - 1], longest_ns = all_ns[longest - 1];
	double typical_ns = summary_median(all_ns, calls->count);
	double stop_ns = target_overhead_ns(target, &(struct stopwatch){ .trap_stops = 1 });

	if (longest_ns < SHORT_CALL_RATIO * own_ns + MAX_JITTER_NS &&
	    typical_ns < SHORT_CALL_RATIO * (own_ns + stop_ns))
		return;

	AUTO_FREE char *hint = xasprintf("try --call %" PRIu64 ", or --call longest", longest);

	warning_add(warnings, "short_call", hint,
		    "call %" PRIu64 " took %s, far less than call %" PRIu64 " with %s", call,
		    text_duration(own_ns).text, longest, text_duration(longest_ns).text);
}
