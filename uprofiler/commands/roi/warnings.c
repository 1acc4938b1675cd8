#include "commands/roi/warnings.h"

#include <sys/wait.h>

#include "util/clock.h"

/* A mean call shorter than this is too short for the clock to time well. */
#define SHORT_CALL_NS 300
/* The fraction of the raw time beyond which the correction for counting gets a warning. */
#define LARGE_CORRECTION 0.25
/* The relative error of sampled bytes beyond which they get a warning. */
#define LARGE_RELATIVE_ERROR 0.1

static void check_markers(const struct segment *segment, warning_list *warnings)
{
	vec_each(stats, &segment->region_stats) {
		const char *name = segment->regions.at[stats->region];

		if (stats->shared->unbalanced)
			warning_add(
				warnings, "unbalanced",
				"put a BBPROF_ROI_END on every path from BBPROF_ROI_BEGIN; a "
				"region that is left open ends when its function returns",
				"the markers of region \"%s\" did not pair up, %s on one thread",
				name, text_count(stats->shared->unbalanced, "time").text);
		if (stats->shared->open_events)
			warning_add(warnings, "events_missing",
				    "join the threads and end with exit(), or mark a code region "
				    "that ends before the program does",
				    "a thread was in region \"%s\" when its program ended, so the "
				    "events of that call are missing",
				    name);
		if (stats->shared->outlived)
			warning_add(warnings, "thread_outlived",
				    "start long-lived threads outside of regions, and put markers "
				    "around their work",
				    "region \"%s\" ended before a thread that it started, so that "
				    "thread's later traffic is counted, but its time is not",
				    name);
	}
}

static void append_quoted(char **list, const char *name)
{
	AUTO_FREE char *old = *list;

	*list = xasprintf("%s%s\"%s\"", old ?: "", old ? ", " : "", name);
}

static void check_functions(const struct segment *segment, struct traffic_result *result)
{
	AUTO_FREE char *unknown = NULL, *uncounted = NULL;

	vec_each(wanted, &segment->unmatched) {
		bool found = false;

		vec_each(name, &segment->regions)
			found |= strcmp(*name, *wanted) == 0;
		if (!found)
			append_quoted(&unknown, *wanted);
	}
	vec_each(name, &segment->uncounted) {
		bool called = false;

		vec_each(unseen, &result->unseen)
			called |= strcmp(unseen->name, *name) == 0;
		if (called)
			append_quoted(&uncounted, *name);
	}
	if (unknown)
		warning_add(&result->head.warnings, "unknown_function",
			    "check its spelling, and that its file is compiled with that "
			    "--roi; --all with \"bbprof roi --by function\" lists the names",
			    "the program defines no function %s for --roi", unknown);
	if (uncounted)
		warning_add(
			&result->head.warnings, "uncounted_function",
			"add --all to \"bbprof cc\", or name such a function with --roi",
			"the traffic of %s and of its callees is missing, since a function with "
			"assembly labels or stored label addresses cannot be cloned for counting",
			uncounted);
}

static int by_pid_and_end(const void *left, const void *right)
{
	const struct bbprof_process *a = left, *b = right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->ended_ns, b->ended_ns);
}

/*
 * Returns whether some process had more than one copy of the runtime, which shows as two records
 * with the same PID that ended within a second. An exec also adds a record, but only the last
 * program's record gets an end time.
 */
static bool has_several_runtimes(const struct segment *segment)
{
	VEC(struct bbprof_process) ended AUTO_VEC = { 0 };

	vec_each(process, &segment->processes) {
		if ((*process)->ended_ns)
			vec_append(&ended, **process);
	}
	vec_sort(&ended, by_pid_and_end);
	for (size_t i = 1; i < ended.count; i++) {
		if (ended.at[i].pid == ended.at[i - 1].pid &&
		    ended.at[i].ended_ns - ended.at[i - 1].ended_ns < NS_PER_S)
			return true;
	}
	return false;
}

static void check_region(const struct traffic_record *region, warning_list *warnings)
{
	double bytes = traffic_bytes(region);

	if (region->calls >= 1000 && region->thread_time_ns < SHORT_CALL_NS * region->calls)
		warning_add(
			warnings, "short_region", "put its markers around the loop that calls it",
			"a call of region \"%s\" takes only %s, which is too short to time "
			"accurately; its bytes are not affected",
			region->name, text_duration(region->thread_time_ns / region->calls).text);
	else if (region->time_ns < (1 - LARGE_CORRECTION) * region->raw_time_ns &&
		 region->raw_time_ns > 1e6)
		warning_add(warnings, "large_correction",
			    region->calls >= 10 ? "with --sample 10, its time is measured on calls "
						  "that run without counters" :
						  "time it in a plain build, or mark a part that "
						  "runs often and use --sample 10",
			    "counting is estimated to slow region \"%s\" by %.0f%%, so its "
			    "corrected time is uncertain",
			    region->name, 100 * (region->raw_time_ns / region->time_ns - 1));
	if (bytes > 0 && !(region->bytes_high <= (1 + LARGE_RELATIVE_ERROR) * bytes))
		warning_add(warnings, "few_samples", "count more calls, with a smaller --sample",
			    "the bytes of region \"%s\" are estimated from %.0f of its %.0f calls, "
			    "and are uncertain",
			    region->name, region->counted_calls, region->calls);
}

static void check_segment(const struct segment *segment, warning_list *warnings)
{
	if (segment->damaged)
		warning_add(warnings, "counts_damaged",
			    "look for a wild pointer, for example with -fsanitize=address",
			    "the program has overwritten some of its counts, which are left out");
	if (has_several_runtimes(segment))
		warning_add(warnings, "separate_library",
			    "link the program with \"bbprof cc\" too, and put \"global: "
			    "bbprof_rt_*;\" into the library's version script",
			    "a library uses its own copy of bbprof's runtime, so code regions miss "
			    "the traffic of calls into and out of it");
	if (segment->shared->troubles & BBPROF_TROUBLE_FULL)
		warning_add(warnings, "counts_lost",
			    "mark fewer regions or run a shorter input, and check \"ulimit -v\"",
			    "the program had more code regions, threads or source files than "
			    "bbprof can track, so some counts are missing");
	if (segment->shared->troubles & BBPROF_TROUBLE_EVENTS)
		warning_add(warnings, "never_counted",
			    "count fewer events, raise \"ulimit -n\", and check that the program "
			    "may use perf events",
			    "some threads could not count the events");
}

void traffic_add_warnings(const struct segment *segment, int wait_status,
			  struct traffic_result *result)
{
	const traffic_list *regions = &result->lists[BREAKDOWN_REGION];
	warning_list *warnings = &result->head.warnings;

	if (WIFSIGNALED(wait_status))
		warning_add(
			warnings, "target_failed",
			"the count of a loop that was cut short may be up to 64 KiB too high",
			"the program was ended by a signal (%s); these are its counts until then",
			strsignal(WTERMSIG(wait_status)));
	if (!segment->region_stats.count)
		warning_add(warnings, "never_called",
			    regions->count ?
				    "check the arguments after --" :
				    "mark one with BBPROF_ROI_BEGIN and BBPROF_ROI_END, or "
				    "compile with --roi FUNCTION or --all",
			    regions->count ? "the program entered none of its regions" :
					     "the program has no regions");
	check_markers(segment, warnings);
	check_functions(segment, result);
	/* A later warning replaces one with the same code, so check the largest region last. */
	for (size_t i = regions->count; i--;)
		check_region(&regions->at[i], warnings);
	check_segment(segment, warnings);
	if (result->head.machine.emulated)
		warning_add(warnings, "emulated", "measure times on hardware",
			    "this machine is emulated, so the byte counts are valid but the times "
			    "are not");
}
