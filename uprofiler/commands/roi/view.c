/* Builds the view of a result of "bbprof roi". tables.c builds its tables. */
#include <inttypes.h>

#include "commands/roi/tables.h"
#include "util/parse.h"

#define DEFAULT_ROWS 20 /* rows of a traffic table */
#define DEFAULT_UNSEEN_ROWS 8 /* rows of the table of uncounted calls */
#define MAX_REPORT_BLOCKS 100 /* basic blocks in the HTML report */
#define MAX_NAMES 5 /* regions named in one finding */
#define MAX_CURVES 7 /* regions in the plot */

/* Adds a finding that names the regions limited by @bound, and returns how many there are. */
static size_t add_bound(struct view *view, const struct traffic_result *traffic, const char *bound)
{
	AUTO_FREE char *names = NULL;
	size_t count = 0;

	vec_each(region, &traffic->lists[BREAKDOWN_REGION]) {
		if (strcmp(region->bound ?: "", bound) != 0 || count++ >= MAX_NAMES)
			continue;

		AUTO_FREE char *before = names;

		names = xasprintf("%s%s%s", before ?: "", before ? ", " : "", region->name);
	}
	if (count > MAX_NAMES)
		string_list_addf(&view->findings, "Likely bound by memory %s: %s and %zu more.",
				 bound, names, count - MAX_NAMES);
	else if (count)
		string_list_addf(&view->findings, "Likely bound by memory %s: %s.", bound, names);
	return count;
}

static void add_verdict(struct view *view, const struct traffic_result *traffic)
{
	size_t bound = add_bound(view, traffic, "bandwidth");
	bool has_rate = isfinite(traffic->memory_bytes_per_s);

	if (!(add_bound(view, traffic, "latency") + bound))
		string_list_addf(&view->findings,
				 "No code region comes near the limits of memory.");
	string_list_addf(&view->details, "The limits of memory come from %s%s%s.",
			 traffic->membench, has_rate ? ", in which one core reads " : "",
			 format_rate(traffic->memory_bytes_per_s, true).text);
}

static void add_notes(struct view *view, const struct traffic_result *traffic)
{
	string_list_addf(&view->notes,
			 "These are the bytes that the code loads and stores, even if "
			 "caches serve them. Stack accesses have their own column.");
	if (traffic->period > 1)
		string_list_addf(
			&view->notes,
			"They are estimated from one call in %" PRId64
			". The +/- interval does not cover rare large calls that the sample "
			"missed.",
			traffic->period);
	if (!traffic->membench)
		string_list_addf(&view->notes,
				 "With --membench and a result of \"bbprof membench\", this shows "
				 "which code regions are limited by memory.");
}

/*
 * Returns whether to show the table for @by. By default, threads are shown if a region has several,
 * and functions if the largest region is the whole program.
 */
static bool is_shown(const struct view *view, const struct traffic_result *traffic,
		     enum breakdown by)
{
	const traffic_list *regions = &traffic->lists[BREAKDOWN_REGION];
	int chosen = parse_choice(view->options.by ?: "", breakdown_names);
	bool threaded = false;

	if (view->options.detailed || by == BREAKDOWN_REGION)
		return true;
	if (chosen >= 0)
		return (int)by == chosen;
	vec_each(region, regions)
		threaded |= region->threads > 1;
	if (by == BREAKDOWN_THREAD)
		return threaded;
	return by == BREAKDOWN_FUNCTION && regions->count &&
	       strcmp(regions->at->name, BBPROF_WHOLE_PROGRAM) == 0;
}

static void add_tables(struct view *view, const struct traffic_result *traffic)
{
	for (enum breakdown by = 0; by < BREAKDOWNS; by++) {
		size_t max_rows = view->options.detailed && by == BREAKDOWN_BLOCK ?
					  MAX_REPORT_BLOCKS :
					  SIZE_MAX;

		if (is_shown(view, traffic, by))
			traffic_add_table(&view->tables, traffic, by,
					  view_rows(view, DEFAULT_ROWS, max_rows));
	}
	traffic_add_count_tables(&view->tables, traffic,
				 view_rows(view, DEFAULT_UNSEEN_ROWS, SIZE_MAX));
}

/* Draws the bandwidth of the largest regions over time, as steps. */
static void add_plot(struct view *view, const struct traffic_result *traffic)
{
	struct plot *plot = view_add_plot(view, "bandwidth that the code asks for",
					  (struct plot_axis){ "Time", "s", false },
					  plot_rate_axis("Read and written", true, false));
	double end_s = 0, max_rate = 0;

	vec_each(region, &traffic->lists[BREAKDOWN_REGION]) {
		double start_s = 0;

		if (plot->curves.count == MAX_CURVES)
			break;
		vec_each(sample, &traffic->timeline) {
			if (strcmp(sample->region, region->name) != 0)
				continue;

			struct plot_curve *curve = plot_curve(plot, region->name, CURVE_LINE);

			plot_value(curve, start_s, sample->bytes_per_s);
			start_s = sample->time_ns / 1e9;
			plot_value(curve, start_s, sample->bytes_per_s);
			max_rate = fmax(max_rate, sample->bytes_per_s);
		}
		end_s = fmax(end_s, start_s);
	}
	/* Leave out memory's bandwidth if it is so high that it would flatten the curves. */
	if (traffic->memory_bytes_per_s > 0 && traffic->memory_bytes_per_s < 3 * max_rate)
		plot_guide(plot, "one core from memory", traffic->memory_bytes_per_s, 0, end_s);
}

void roi_describe(struct view *view, const struct result *head)
{
	const struct traffic_result *traffic = (const struct traffic_result *)head;
	const char *program = head->target.program ?: "unknown";
	AUTO_FREE char *period = xasprintf("%" PRId64, traffic->period);
	bool is_timed = isfinite(traffic->runtime_ns);

	view->title = "Traffic of regions";
	view->subject = xasprintf("Regions in %s", text_basename(program));
	view->heading = xasprintf("The regions of %s%s%s", text_basename(program),
				  is_timed ? ", which ran for " : "",
				  is_timed ? text_duration(traffic->runtime_ns).text : "");
	vec_push(&view->command, xstrdup(program));
	view_add_option(view, "--sample", traffic->period > 1 ? period : NULL);
	view_add_option(view, "--membench", traffic->membench);
	if (traffic->membench)
		add_verdict(view, traffic);
	add_tables(view, traffic);
	add_plot(view, traffic);
	add_notes(view, traffic);
}
