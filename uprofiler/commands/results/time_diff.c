#include "commands/results/time_diff.h"

/*
 * A result's interval covers only its own run. Between runs, a program gets other frames, and the
 * machine another clock speed, so this share is added to the margin of a change.
 */
#define BETWEEN_RUNS_MARGIN 0.05

static bool has_working_sets(const void *record)
{
	const struct time_diff *diff = record;

	return diff->first_working_set_pages || diff->second_working_set_pages;
}

#define RECORD struct time_diff
const struct field time_diff_schema[] = {
	REQUIRED("first_runtime_ns", runtime.first_ns, WHOLE),
	REQUIRED("second_runtime_ns", runtime.second_ns, WHOLE),
	REQUIRED("runtime_change", runtime.change.value, REAL),
	REQUIRED("runtime_change_low", runtime.change.low, REAL),
	REQUIRED("runtime_change_high", runtime.change.high, REAL),
	REQUIRED("first_cold_ns", cold.first_ns, WHOLE),
	REQUIRED("second_cold_ns", cold.second_ns, WHOLE),
	REQUIRED("cold_change", cold.change.value, REAL),
	REQUIRED("cold_change_low", cold.change.low, REAL),
	REQUIRED("cold_change_high", cold.change.high, REAL),
	REQUIRED("first_working_set_pages", first_working_set_pages, COUNT,
		 .omitted_unless = has_working_sets),
	REQUIRED("second_working_set_pages", second_working_set_pages, COUNT,
		 .omitted_unless = has_working_sets),
	{ 0 },
};
#undef RECORD

/* Returns half the width of an interval as a share of its value, or 0 if it has no bounds. */
static double relative_margin(struct estimate ns)
{
	return fmax((ns.high - ns.low) / 2 / ns.value, 0);
}

static struct time_change compare_times(struct estimate first, struct estimate second)
{
	double ratio = first.value > 0 && second.value > 0 ? second.value / first.value : NAN;
	double factor = 1 + hypot(hypot(relative_margin(first), relative_margin(second)),
				  BETWEEN_RUNS_MARGIN);

	return (struct time_change){ first.value,
				     second.value,
				     { ratio - 1, ratio / factor - 1, ratio * factor - 1 } };
}

struct time_diff time_diff_of(const struct call_summary *first, const struct call_summary *second)
{
	return (struct time_diff){ compare_times(first->runtime_ns, second->runtime_ns),
				   compare_times(first->cold_ns, second->cold_ns),
				   first->working_set_pages, second->working_set_pages };
}

static void describe_change(struct view *view, const char *what, const struct time_change *time)
{
	struct estimate change = time->change;

	if (isfinite(change.value))
		string_list_addf(
			&view->findings, "The %s went from %s to %s: %s (%s)%s.", what,
			text_duration(time->first_ns).text, text_duration(time->second_ns).text,
			format_percent(change.value, true).text, format_percent_bounds(change).text,
			change.low > 0 || change.high < 0 ? "" : ", which is within the noise");
}

void time_diff_describe(struct view *view, const struct time_diff *diff)
{
	describe_change(view, "runtime", &diff->runtime);
	describe_change(view, "cold time", &diff->cold);
	if (has_working_sets(diff))
		string_list_addf(&view->findings, "The working set went from %s to %s.",
				 text_count(diff->first_working_set_pages, "page").text,
				 text_count(diff->second_working_set_pages, "page").text);
}

struct error *time_diff_check(const struct time_diff *diff, double limit, warning_list *warnings)
{
	bool is_warm = diff->runtime.change.low > limit;
	const struct time_change *time = is_warm ? &diff->runtime : &diff->cold;

	if (!isfinite(diff->runtime.change.value))
		return error_usage("--fail-above needs the call's time, and a result lacks it",
				   "measure that result again, without --mode keep");
	if (isfinite(diff->cold.first_ns) != isfinite(diff->cold.second_ns))
		warning_add(warnings, "no_cold_time", "measure both with the same options",
			    "only one result has a cold time, so only the runtimes are compared");
	if (isnan(time->change.low) || time->change.low <= limit) {
		if (fmax(diff->runtime.change.value, diff->cold.change.value) > limit)
			warning_add(warnings, "inconclusive",
				    "measure both again on an idle machine",
				    "the check is inconclusive: a time has grown by more than %s, "
				    "but not beyond the noise",
				    format_percent(limit, false).text);
		return NULL;
	}
	return error_new(
		STATUS_SLOWER, "if that is intended, keep the second result as the new baseline",
		"the %s has grown by %s, which is more than %s beyond the noise",
		is_warm ? "runtime" : "cold time", format_percent(time->change.value, false).text,
		format_percent(limit, false).text);
}
