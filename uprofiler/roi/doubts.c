#include "roi/doubts.h"

#include <sys/wait.h>

#define SHORT_CALL_NS 300
#define LARGE_CORRECTION 0.25
#define WIDE_BOUNDS 0.1

static void doubt_markers(const struct segment *segment, warning_list *warnings)
{
	vec_each(tally, &segment->tallies) {
		const char *name = segment->regions.at[tally->region];

		if (tally->shared->unbalanced)
			warning_add(
				warnings, "unbalanced",
				"give each way from BBPROF_ROI_BEGIN a BBPROF_ROI_END; a region "
				"that is left open ends when its function returns",
				"the markers of region \"%s\" did not pair up, %s on one thread",
				name, text_count(tally->shared->unbalanced, "time").text);
		if (tally->shared->outlived)
			warning_add(warnings, "thread_outlived",
				    "start long-lived threads outside of regions, and put markers "
				    "around their work",
				    "region \"%s\" ended before a thread that it started, whose "
				    "later traffic is counted but whose time is not",
				    name);
	}
	vec_each(wanted, &segment->wanted) {
		bool found = false;

		vec_each(name, &segment->regions)
			found |= strcmp(*name, *wanted) == 0;
		if (!found)
			warning_add(
				warnings, "unknown_function",
				"check its spelling, and that its file is compiled with that "
				"--roi; --all with \"bbprof roi --by function\" lists the names",
				"the program defines no function \"%s\" for --roi", *wanted);
	}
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
	else if (region->calls >= 10 &&
		 region->time_ns < (1 - LARGE_CORRECTION) * region->raw_time_ns &&
		 region->raw_time_ns > 1e6)
		warning_add(warnings, "large_correction",
			    "with --sample 10, its time is measured on calls that do not count",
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

void doubts_of_traffic(const struct segment *segment, int wait_status, struct result *result)
{
	const traffic_list *regions = &result->traffic.lists[BREAKDOWN_REGION];
	warning_list *warnings = &result->warnings;

	if (WIFSIGNALED(wait_status))
		warning_add(
			warnings, "target_failed",
			"a loop that was cut short may be counted up to 64 KiB ahead",
			"the program was ended by a signal (%s); these are its counts until then",
			strsignal(WTERMSIG(wait_status)));
	if (!segment->tallies.count)
		warning_add(warnings, "never_called",
			    regions->count ?
				    "check the arguments after --" :
				    "mark one with BBPROF_ROI_BEGIN and BBPROF_ROI_END, or "
				    "compile with --roi FUNCTION or --all",
			    regions->count ? "the program entered none of its regions" :
					     "the program has no regions");
	doubt_markers(segment, warnings);
	/* A warning names one region, and that should be the largest. */
	for (size_t i = regions->count; i--;)
		doubt_region(&regions->at[i], warnings);
	doubt_segment(segment, warnings);
	if (result->machine.emulated)
		warning_add(
			warnings, "emulated", "measure times on hardware",
			"this machine is emulated, so the bytes hold and the times mean nothing");
}
