/* The JSON schema and the view of the difference between two profiles. */
#include <sys/param.h>

#include "commands/results/profile_diff.h"

#define DEFAULT_ROWS 15U
#define NAME_WIDTH 60

#define RECORD struct change
static const struct field change_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, ENUM, .names = region_names),
	REQUIRED("first_pages", first_pages, COUNT),
	REQUIRED("second_pages", second_pages, COUNT),
	REQUIRED("first_impact", first, REAL),
	REQUIRED("second_impact", second, REAL),
	REQUIRED("difference", difference.value, REAL),
	REQUIRED("difference_low", difference.low, REAL),
	REQUIRED("difference_high", difference.high, REAL),
	REQUIRED("significant", significant, BOOL),
	{ 0 },
};
#undef RECORD

#define RECORD struct diff
const struct field diff_schema[] = {
	GROUP(times, time_diff_schema),
	REQUIRED("same_build", same_build, BOOL),
	REQUIRED("correlation", correlation, REAL),
	REQUIRED("first_serves_second", first_for_second.share, REAL),
	REQUIRED("second_top_pages", first_for_second.pages, COUNT),
	REQUIRED("second_serves_first", second_for_first.share, REAL),
	REQUIRED("first_top_pages", second_for_first.pages, COUNT),
	FIELD("by", grouping, ENUM, .names = grouping_names),
	LIST("changes", changes, change_schema, .is_main = true),
	{ 0 },
};
#undef RECORD

static void add_transfer(struct view *view, struct ranking_transfer transfer, const char *ranked,
			 const char *evaluated)
{
	if (isfinite(transfer.share))
		string_list_addf(&view->details,
				 "For the %s call, the %s ranking's top %s bring%s %.0f%% of what "
				 "its own ranking would.",
				 evaluated, ranked, text_count(transfer.pages, "page").text,
				 transfer.pages == 1 ? "s" : "", 100 * transfer.share);
	else
		string_list_addf(&view->details, "No page has a significant impact on the %s call.",
				 evaluated);
}

static void add_side(struct table *table, double impact, int64_t pages)
{
	table_cell(table, impact, "%s", pages ? format_percent(impact, false).text : "untouched");
}

static void add_table(struct view *view, const struct diff *diff, size_t changed)
{
	struct table *table = table_add(&view->tables, "Changes");

	TABLE_HEADINGS(table, "#first", "#second", "#difference", "#95% interval", "", "region",
		       grouping_names[diff->grouping]);
	for (size_t i = 0; i < view_rows(view, MIN(changed + 3, DEFAULT_ROWS), diff->changes.count);
	     i++) {
		const struct change *change = &diff->changes.at[i];

		add_side(table, change->first, change->first_pages);
		add_side(table, change->second, change->second_pages);
		table_cell(table, change->difference.value, "%+.1f",
			   100 * change->difference.value);
		table_cell(table, change->difference.low, "%s",
			   format_percent_bounds(change->difference).text);
		table_name(table, change->significant ? "*" : "", 0);
		table_name(table, region_names[change->region], 0);
		table_name(table, change->name, NAME_WIDTH);
	}
}

static void add_heading(struct view *view, const char *which, const struct profile *profile)
{
	AUTO_FREE char *heading = method_heading(&profile->head, &profile->method);
	struct view side = { .emulated = profile->head.machine.emulated,
			     .incomplete = !profile->head.complete };

	string_list_addf(&view->details, "%s %s%s", which, heading, view_caveats(&side).text);
}

void diff_describe(struct view *view, const struct profile *first, const struct profile *second,
		   const struct diff *diff)
{
	AUTO_FREE char *correlation =
		xasprintf(", and the pages' impacts correlate at r = %.2f", diff->correlation);
	size_t changed = 0;

	vec_each(change, &diff->changes)
		changed += change->significant;
	time_diff_describe(view, &diff->times);
	string_list_addf(&view->findings, "%zu of %s changed%s.", changed,
			 text_count(diff->changes.count, grouping_names[diff->grouping]).text,
			 isfinite(diff->correlation) ? correlation : "");
	add_heading(view, "First: ", first);
	add_heading(view, "Second:", second);
	add_transfer(view, diff->first_for_second, "first", "second");
	add_transfer(view, diff->second_for_first, "second", "first");
	add_table(view, diff, changed);
	string_list_addf(
		&view->notes,
		"Each impact is a share of its own call's time; * marks a significant change.");
}
