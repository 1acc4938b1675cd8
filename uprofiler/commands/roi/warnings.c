#include "commands/roi/warnings.h"

#include <sys/wait.h>

#include "util/clock.h"

#define SHORT_CALL_NS 300
#define LARGE_CORRECTION 0.25
#define WIDE_BOUNDS 0.1

static void doubt_markers(const struct segment *segment, warning_list *warnings)
{
	vec_each(stats, &segment->region_stats) {
		const char *name = segment->regions.at[stats->region];

		if (stats->shared->unbalanced)
			warning_add(
				warnings, "unbalanced",
				"give each way from BBPROF_ROI_BEGIN a BBPROF_ROI_END; a region "
				"that is left open ends when its function returns",
				"the markers of region \"%s\" did not pair up, %s on one thread",
				name, text_count(stats->shared->unbalanced, "time").text);
		if (stats->shared->open_events)
			warning_add(
				warnings, "events_missing",
				"join the threads and end by exit(), or mark a region that ends",
				"a thread was in region \"%s\" when its program ended, so the "
				"events of that call are missing",
				name);
		if (stats->shared->outlived)
			warning_add(warnings, "thread_outlived",
				    "start long-lived threads outside of regions, and put markers "
				    "around their work",
				    "region \"%s\" ended before a thread that it started, whose "
				    "later traffic is counted but whose time is not",
				    name);
	}
}

static void list_name(char **list, const char *name)
{
	AUTO_FREE char *old = *list;

	*list = xasprintf("%s%s\"%s\"", old ?: "", old ? ", " : "", name);
}

static void doubt_functions(const struct segment *segment, struct traffic_result *result)
{
	AUTO_FREE char *unknown = NULL, *uncounted = NULL;

	vec_each(wanted, &segment->wanted) {
		bool found = false;

		vec_each(name, &segment->regions)
			found |= strcmp(*name, *wanted) == 0;
		if (!found)
			list_name(&unknown, *wanted);
	}
	vec_each(name, &segment->uncounted) {
		bool called = false;

		vec_each(note, &result->unseen)
			called |= strcmp(note->name, *name) == 0;
		if (called)
			list_name(&uncounted, *name);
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
			"the traffic of %s and of its callees is missing, since its labels keep "
			"it from being copied",
			uncounted);
}

static int by_ending(const void *left, const void *right)
{
	const struct bbprof_process *a = left, *b = right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->ended_ns, b->ended_ns);
}

/* After an exec, only the last of a process's records gets to its end. */
static bool has_several_runtimes(const struct segment *segment)
{
	VEC(struct bbprof_process) ended AUTO_VEC = { 0 };

	vec_each(process, &segment->processes) {
		if ((*process)->ended_ns)
			vec_append(&ended, **process);
	}
	vec_sort(&ended, by_ending);
	for (size_t i = 1; i < ended.count; i++) {
		if (ended.at[i].pid == ended.at[i - 1].pid &&
		    ended.at[i].ended_ns - ended.at[i - 1].ended_ns < NS_PER_S)
			return true;
	}
	return false;
}

static void doubt_region(const struct traffic_record *region, warning_list *warnings)
{
	double bytes = traffic_bytes(region);

	if (region->calls >= 1000 && region->thread_time_ns < SHORT_CALL_NS * region->calls)
		warning_add(
			warnings, "short_region", "put its markers around the loop that calls it",
			"a call of region \"%s\" takes only %s, so reading the clock blurs its "
			"time; its bytes are not affected",
			region->name, text_duration(region->thread_time_ns / region->calls).text);
	else if (region->time_ns < (1 - LARGE_CORRECTION) * region->raw_time_ns &&
		 region->raw_time_ns > 1e6)
		warning_add(warnings, "large_correction",
			    region->calls >= 10 ? "with --sample 10, its time is measured on calls "
						  "that do not count" :
						  "time it in a plain build, or mark a part that "
						  "runs often and use --sample 10",
			    "counting is estimated to slow region \"%s\" by %.0f%%, so its "
			    "corrected time is uncertain",
			    region->name, 100 * (region->raw_time_ns / region->time_ns - 1));
	if (bytes > 0 && !(region->bytes_high <= (1 + WIDE_BOUNDS) * bytes))
		warning_add(warnings, "few_samples", "count more of them, with a smaller --sample",
			    "the bytes of region \"%s\" are estimated from %.0f of its %.0f calls, "
			    "and are uncertain",
			    region->name, region->counted_calls, region->calls);
}

static void doubt_segment(const struct segment *segment, warning_list *warnings)
{
	if (segment->damaged)
		warning_add(warnings, "counts_damaged",
			    "look for a wild pointer, as with -fsanitize=address",
			    "the program has overwritten some of its counts, which are left out");
	if (has_several_runtimes(segment))
		warning_add(warnings, "separate_library",
			    "link the program with \"bbprof cc\" too, and put \"global: "
			    "bbprof_rt_*;\" into the library's version script",
			    "a library counts apart from the rest of its process, so no region "
			    "sees across its border");
	if (segment->shared->troubles & BBPROF_TROUBLE_FULL)
		warning_add(
			warnings, "counts_lost",
			"mark fewer regions or run a shorter input, and check \"ulimit -v\"",
			"the program had more regions, threads or files than there is room for, "
			"so some counts are missing");
	if (segment->shared->troubles & BBPROF_TROUBLE_EVENTS)
		warning_add(warnings, "never_counted",
			    "raise \"ulimit -n\", and check that the program may use perf events",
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
			"a loop that was cut short may be counted up to 64 KiB ahead",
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
	doubt_markers(segment, warnings);
	doubt_functions(segment, result);
	/* A warning names one region, and that should be the largest. */
	for (size_t i = regions->count; i--;)
		doubt_region(&regions->at[i], warnings);
	doubt_segment(segment, warnings);
	if (result->head.machine.emulated)
		warning_add(
			warnings, "emulated", "measure times on hardware",
			"this machine is emulated, so the bytes hold and the times mean nothing");
}
