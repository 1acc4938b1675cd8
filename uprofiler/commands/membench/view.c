#include "commands/membench/view.h"

/*
 * Adds the sentence on the sustainable bandwidth of @limit's pool. It does so only if @limit is the
 * one that the sentence quotes first, so that each pool gets one sentence.
 */
static void add_sustainable_finding(struct view *view, const struct bench_result *bench,
				    const struct bench_record *limit)
{
	const struct bench_record *read = bench_find_limit(bench, limit->pool, "read");
	const struct bench_record *write = bench_find_limit(bench, limit->pool, "write");

	if (limit != (read ?: write) || view->incomplete)
		return;
	string_list_addf(&view->findings, "Sustainable in %s: %s%s%s%s%s, for %s%s.", limit->pool,
			 format_rate(read ? read->bandwidth.median.value : NAN, true).text,
			 read ? " of reads" : "", read && write ? " or " : "",
			 format_rate(write ? write->bandwidth.median.value : NAN, true).text,
			 write ? " of writes" : "", text_count(limit->cores, "core").text,
			 limit->cores > 1 ? " together" : "");
}

static const char *page_size_note(const struct bench_result *bench)
{
	double min = 1, max = 0;

	vec_each(point, &bench->points) {
		min = fmin(min, point->huge_share);
		max = fmax(max, point->huge_share);
	}
	if (min > max)
		return "";
	return min == 1 ? "; huge pages" : max > 0 ? "; huge pages in part" : "; small pages";
}

static void add_notes(struct view *view, const struct bench_result *bench)
{
	bool has_slices = isfinite(bench->slice_ns), counts_twice = false;

	string_list_addf(&view->notes, "Measured by the %s engine with %s%s%s%s.", bench->engine,
			 bench->vectors, has_slices ? ", in slices of " : "",
			 has_slices ? text_duration(bench->slice_ns).text : "",
			 page_size_note(bench));
	vec_each(point, &bench->points)
		counts_twice |= text_starts_with(point->op, "modify") ||
				text_starts_with(point->op, "copy");
	if (counts_twice)
		string_list_addf(&view->notes, "Modify and copy count the bytes that they load and "
					       "those that they store.");
}

void membench_describe(struct view *view, const struct result *head)
{
	const struct bench_result *bench = (const struct bench_result *)head;

	view->title = "Memory benchmark";
	view->subject = xasprintf("The memory of %s", head->machine.cpu);
	view->heading = xasprintf("membench %s on %s", bench->experiment, head->machine.cpu);
	view->effort = text_count(bench->points.count, "point");
	vec_each(limit, &bench->limits)
		add_sustainable_finding(view, bench, limit);
	membench_add_tables(&view->tables, bench);
	vec_each(table, &view->tables)
		table->caption_is_needed = true;
	membench_add_plots(&view->plots, bench);
	add_notes(view, bench);
}
