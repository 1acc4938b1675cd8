/* The part of a profile's view that says what a cold start costs. */
#include <inttypes.h>
#include <sys/param.h>

#include "commands/profile/view.h"
#include "experiment/verdict.h"

#define MIN_ROWS 3U
#define DEFAULT_ROWS 8U
#define PLOTTED_OBJECTS 8U
#define OBJECT_WIDTH 64
/* System calls and page faults are mentioned if they take this share of the call. */
#define NOTABLE_KERNEL_SHARE 0.2

/* Returns a cost without its negative part. Eviction saves no time, so that part is noise. */
static struct estimate possible_cost(struct estimate ns)
{
	return (struct estimate){ fmax(ns.value, 0), ns.low < 0 ? 0 : ns.low,
				  ns.high < 0 ? 0 : ns.high };
}

static void add_finding(struct view *view, const struct profile *profile)
{
	const struct cold_start *cold = &profile->cold;
	const struct object_record *top = profile->objects.at;
	struct estimate ratio = estimate_scale(cold->cold_ns, 1 / cold->warm_ns.value);
	struct label warm = text_duration(cold->warm_ns.value);
	enum verdict verdict = verdict_of_cold_start(profile);

	if (verdict == VERDICT_NOTHING) {
		string_list_addf(
			&view->findings,
			"A cold start does not matter: it adds at most %s to the call's %s.",
			format_percent(fmax(ratio.high - 1, 0.001), false).text, warm.text);
	} else if (verdict == VERDICT_INCONCLUSIVE &&
		   warning_exists(&profile->head.warnings, "unmeasured_pages")) {
		string_list_addf(&view->findings, "The cost of a cold start is inconclusive, since "
						  "some pages were not measured.");
	} else if (verdict == VERDICT_INCONCLUSIVE && isfinite(ratio.high)) {
		string_list_addf(&view->findings,
				 "The cost of a cold start is inconclusive: it may add up to %s to "
				 "the call's %s. "
				 "To tell, use an idle machine, or %s-n 200.",
				 format_percent(ratio.high - 1, false).text, warm.text,
				 profile_pages_start_cold(profile) ? "" : "--backend cold with ");
	} else if (verdict == VERDICT_INCONCLUSIVE) {
		string_list_addf(
			&view->findings,
			"The cost of a cold start is inconclusive, and needs more trials.");
	} else {
		string_list_addf(&view->findings,
				 "The call takes %s warm, and %s when it starts cold (%s).",
				 warm.text, text_duration(cold->cold_ns.value).text,
				 format_percent(ratio.value - 1, true).text);
	}
	if (profile->objects.count && top->significant) {
		AUTO_FREE char *label = object_record_label(top);
		AUTO_FREE char *name = text_fit(label, OBJECT_WIDTH);

		string_list_addf(
			&view->findings,
			"The costliest object is %s, which adds %s when it alone starts cold.",
			name, text_duration(top->cold_cost_ns.value).text);
	}
}

static void add_kernel_time(struct view *view, const struct cold_start *cold)
{
	if (cold->syscall_share >= NOTABLE_KERNEL_SHARE)
		string_list_addf(&view->findings,
				 "About %.0f%% of the call is spent in its %s, which no placement "
				 "of its pages makes faster.",
				 100 * cold->syscall_share,
				 text_count(cold->syscalls, "system call").text);
	if (cold->page_fault_ns >= NOTABLE_KERNEL_SHARE * cold->warm_ns.value)
		string_list_addf(&view->findings,
				 "Outside bbprof, the call also takes %s on new memory. They add "
				 "about %s, which the times here leave out.",
				 text_count(cold->page_faults, "page fault").text,
				 text_duration(cold->page_fault_ns).text);
}

/* Returns the number of objects up to the last significant one, and one more, but at most @max. */
static size_t count_notable(const struct profile *profile, size_t max)
{
	size_t count = MIN_ROWS;

	for (size_t i = 0; i < profile->objects.count; i++)
		count = profile->objects.at[i].significant ? MAX(i + 2, MIN_ROWS) : count;
	return MIN(MIN(count, max), profile->objects.count);
}

static void add_table(struct view *view, const struct profile *profile)
{
	struct table *table = table_add(
		&view->tables, "Objects, by the time that each adds when it alone starts cold");
	size_t rows = view_rows(view, count_notable(profile, DEFAULT_ROWS), profile->objects.count);

	TABLE_HEADINGS(table, "#cold cost", "#95% interval", "#of the call", "", "#pages", "region",
		       "object");
	for (size_t i = 0; i < rows; i++) {
		const struct object_record *object = &profile->objects.at[i];
		struct estimate ns = possible_cost(object->cold_cost_ns);
		AUTO_FREE char *label = object_record_label(object);

		table_time_estimate(table, ns);
		table_percent(table, ns.value / profile->cold.warm_ns.value, false);
		if (object->significant)
			table_bar(table, ns.value / profile->objects.at->cold_cost_ns.value);
		else
			table_name(table, "not significant", 0);
		table_count(table, object->pages);
		table_name(table, region_names[object->region], 0);
		table_name(table, label, OBJECT_WIDTH);
		if (!object->significant)
			table_dim_row(table);
	}
	table->total_rows = profile->objects.count;
}

static void add_plot(struct view *view, const struct profile *profile)
{
	struct plot *plot = view_add_plot(
		view, "objects by cold cost", (struct plot_axis){ 0 },
		(struct plot_axis){ "Time added when it alone starts cold", "s", false });

	plot->name = "objects";
	plot->horizontal = true;
	plot->bar_width = 0.6;
	for (int region = 0; region < REGION_COUNT; region++)
		plot_add_curve(plot, region_names[region], CURVE_BARS, region);
	plot_add_curve(plot, "95% interval", CURVE_INTERVALS, COLOR_BLACK);
	for (size_t i = 0; i < count_notable(profile, PLOTTED_OBJECTS); i++) {
		const struct object_record *object = &profile->objects.at[i];
		struct estimate seconds = estimate_scale(possible_cost(object->cold_cost_ns), 1e-9);
		double x = category_add(&plot->x_categories, object->name, NULL);

		plot_value(&plot->curves.at[object->region], x, seconds.value);
		plot_point(&plot->curves.at[REGION_COUNT], x, seconds);
	}
}

void profile_add_cold_start(struct view *view, const struct profile *profile)
{
	if (!profile_has_cold_start(profile) || !isfinite(profile->cold.cold_ns.value))
		return;
	add_finding(view, profile);
	add_kernel_time(view, &profile->cold);
	if (profile->objects.count) {
		add_table(view, profile);
		add_plot(view, profile);
	}
}
