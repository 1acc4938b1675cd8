/* The tables of a profile: its pages, and their totals by object or region. */
#include <inttypes.h>
#include <sys/param.h>

#include "commands/profile/view.h"

#define DEFAULT_ROWS 15U
#define ROWS_WHEN_NONE_MATTERS 3U
#define MAPPING_WIDTH 22
#define OBJECT_WIDTH 56
#define METER_WIDTH 24

/* Returns the number of rows to show without --top: one past the last page of interest. */
static size_t count_default_rows(const struct profile *profile)
{
	size_t rows = ROWS_WHEN_NONE_MATTERS;

	for (size_t i = 0; i < MIN(profile->pages.count, DEFAULT_ROWS); i++) {
		if (profile->ranked_by || profile->pages.at[i].significant ||
		    profile->pages.at[i].impact.low > LARGE_IMPACT)
			rows = MAX(rows, MIN(i + 2, DEFAULT_ROWS));
	}
	return rows;
}

/* Adds a cell of @page for each phase and event that occurred, or a heading if @page is NULL. */
static void add_meter_columns(struct table *table, const struct profile *profile,
			      const struct page_record *page)
{
	for (int kind = METER_KINDS; kind--;) {
		vec_each(meter, &profile->meters[kind]) {
			const struct event_delta_record *delta =
				page ? page_event_delta(page, kind, meter->name) : NULL;
			AUTO_FREE char *name = text_fit(meter->name, METER_WIDTH);

			if (!meter->seen)
				continue;
			if (!page)
				table_heading(table, "#%s", name);
			else if (!delta)
				table_name(table, "", 0);
			else
				table_cell(table, delta->change.value, "%s%c",
					   (kind == METER_PHASE ?
						    format_percent(delta->change.value, false) :
						    text_amount(delta->change.value))
						   .text,
					   delta->significant ? '*' : ' ');
		}
	}
}

static void add_names(struct table *table, const struct page_record *page, bool in_full)
{
	AUTO_FREE char *mapping = text_fit(page->mapping, in_full ? SIZE_MAX : MAPPING_WIDTH);
	AUTO_FREE char *object = text_fit(page->object ?: "", in_full ? SIZE_MAX : OBJECT_WIDTH);
	bool is_call_site = page->region == REGION_HEAP || page->region == REGION_ANON;

	table_name(table, region_names[page->region], 0);
	table_cell(table, NAN, "%s%+" PRId64, mapping, page->offset);
	if (page->object && page->object_offset_bytes > 0)
		table_cell(table, NAN, "%s%s+%#" PRIx64, object, is_call_site ? " " : "",
			   page->object_offset_bytes);
	else
		table_name(table, object, 0);
}

static void add_impact(struct table *table, const struct page_record *page, double max_impact)
{
	table_percent(table, page->impact.value, false);
	if (page->cycles.value > 0)
		table_cell(table, page->cycles.value, "%.0f", page->cycles.value);
	else
		table_cell(table, page->impact.low, "%s", format_percent_bounds(page->impact).text);
	if (page->significant)
		table_bar(table, page->impact.value / max_impact);
	else if (page->group_pages > 1)
		table_cell(table, NAN, "1 of %" PRId64, page->group_pages);
	else
		table_name(table, "not significant", 0);
}

static const char *page_caption(const struct profile *profile)
{
	if (profile_pages_start_cold(profile))
		return "Pages, by the time that each adds when it alone starts cold";
	if (!profile_has_cold_start(profile))
		return "Pages";
	return strcmp(profile->method.mode, "keep") == 0 ?
		       "Pages, by the time that each saves if no other is ever cached" :
		       "Pages, by the time that each adds if it is never cached, which magnifies "
		       "the busiest";
}

void profile_add_page_table(struct view *view, const struct profile *profile)
{
	size_t rows = view_rows(view, count_default_rows(profile), profile->pages.count),
	       hidden = 0;
	struct table *table = table_add(&view->tables, "%s", page_caption(profile));
	bool has_objects = false;
	double max_impact = 0;

	for (size_t i = 0; i < profile->pages.count; i++) {
		const struct page_record *page = &profile->pages.at[i];

		max_impact = fmax(max_impact, i < rows ? page->impact.value : 0);
		has_objects |= i < rows && page->object;
		hidden += i >= rows && page_weight(page) > 0;
	}
	TABLE_HEADINGS(table, "##", "#impact",
		       profile_is_legacy(profile) ? "#mean cycles" : "#95% interval", "");
	add_meter_columns(table, profile, NULL);
	TABLE_HEADINGS(table, "region", "page", has_objects ? "object" : "");
	for (size_t i = 0; i < rows; i++) {
		const struct page_record *page = &profile->pages.at[i];

		table_count(table, (int64_t)i + 1);
		add_impact(table, page, max_impact);
		add_meter_columns(table, profile, page);
		add_names(table, page, view->options.detailed);
		if (!page->significant)
			table_dim_row(table);
	}
	table->total_rows = profile->pages.count;
	table->omitted_note = xasprintf(", of which %zu matter", hidden);
}

void profile_add_totals_table(struct view *view, const total_list *totals, enum grouping grouping)
{
	struct table *table =
		table_add(&view->tables,
			  grouping == BY_REGION ? "Regions" : "Objects, by their pages' impact");

	TABLE_HEADINGS(table, "#share", "", "#pages", "#matter", "#impact", "#95% interval",
		       "region", grouping == BY_REGION ? "" : "object");
	for (size_t i = 0; i < view_rows(view, DEFAULT_ROWS, totals->count); i++) {
		const struct total *total = &totals->at[i];
		struct estimate impact = total->impact;

		table_percent(table, total->share, false);
		table_bar(table, total->share);
		table_count(table, total->pages);
		table_count(table, total->significant_pages);
		/* A sum below zero is only noise. */
		table_percent_estimate(table,
				       (struct estimate){ fmax(impact.value, 0),
							  impact.low < 0 ? 0 : impact.low,
							  impact.high < 0 ? 0 : impact.high },
				       false);
		table_name(table, region_names[total->region], 0);
		table_name(table, grouping == BY_REGION ? "" : total->name, OBJECT_WIDTH);
		if (!total->significant_pages)
			table_dim_row(table);
	}
	table->total_rows = totals->count;
}
