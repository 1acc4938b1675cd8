/* The part of migrate's view on the plan, and on the objects and pools that were tried for it. */
#include "commands/migrate/result.h"

#define NAME_WIDTH 72
/* Advice is given for this many objects at most. */
#define MAX_ADVISED 4U

static void table_speedup(struct table *table, struct estimate speedup)
{
	if (isfinite(speedup.value))
		table_cell(table, speedup.value, "%.2f", speedup.value);
	else
		table_name(table, "", 0);
	if (isfinite(speedup.low))
		table_cell(table, speedup.low, "%.2f to %.2f", speedup.low, speedup.high);
	else
		table_name(table, "", 0);
}

static void add_gains(struct view *view, const struct migrate_result *result)
{
	struct table *table =
		table_add(&view->tables, "Objects, and what each gains from huge pages");

	TABLE_HEADINGS(table, "#speedup", "#95% interval", "#size", "", "object");
	vec_each(gain, &result->gains) {
		table_speedup(table, gain->speedup);
		table_value(table, (double)gain->bytes, text_size);
		table_name(table, gain->chosen && result->plan.huge_page_bytes ? "in the plan" : "",
			   0);
		table_name(table, gain->name, NAME_WIDTH);
	}
}

static void add_candidates(struct view *view, const struct migrate_result *result)
{
	struct table *table = table_add(&view->tables, "Pools");

	TABLE_HEADINGS(table, "pool", "the rest", "#speedup", "#95% interval",
		       "why it was not tried");
	vec_each(candidate, &result->candidates) {
		table_name(table, candidate->pool, 0);
		table_name(table, candidate->rest ?: "", 0);
		table_speedup(table, candidate->speedup);
		table_name(table, candidate->obstacle ?: "", 2 * NAME_WIDTH);
	}
}

static void add_moved_objects(struct view *view, const struct plan *plan)
{
	struct table *table = table_add(&view->tables, "Objects that the plan moves");

	TABLE_HEADINGS(table, "#size", "region", "object");
	table->total_rows = plan->objects.count;
	for (size_t i = 0; i < view_rows(view, 8, plan->objects.count); i++) {
		table_value(table, (double)plan->objects.at[i].bytes, text_size);
		table_name(table, region_names[plan->objects.at[i].region], 0);
		table_name(table, plan->objects.at[i].name, NAME_WIDTH);
	}
}

void migrate_add_plan(struct view *view, const struct migrate_result *result)
{
	const struct plan *plan = &result->plan;
	bool has_helped = strcmp(result->verdict ?: "", "helped") == 0;

	if (result->plan_summary && has_helped &&
	    strcmp(result->plan_summary, result->summary ?: "") != 0)
		string_list_addf(&view->findings, "%s", result->plan_summary);
	if (plan->pool)
		string_list_addf(&view->details,
				 "\"bbprof run --plan\" with this result applies it. It was "
				 "confirmed in %s of %s, which each timed %s.",
				 text_count(plan->pairs, "pair").text,
				 result->method.pid ? "periods" : "launches",
				 text_count(plan->calls, "call").text);
	for (size_t i = 0; i < plan->objects.count && i < MAX_ADVISED; i++) {
		if (plan->objects.at[i].advice)
			string_list_addf(&view->details, "Without bbprof: %s",
					 plan->objects.at[i].advice);
	}
	vec_each(gain, &result->gains) {
		if (result->budget_bytes && !gain->chosen && gain->bytes > result->budget_bytes &&
		    gain->speedup.low > 1)
			string_list_addf(&view->findings,
					 "%s would gain, but its %s exceed --budget.", gain->name,
					 text_size((double)gain->bytes).text);
	}
	if (result->candidates.count > 1)
		add_candidates(view, result);
	if (result->gains.count)
		add_gains(view, result);
	if (plan->pool && !plan->huge_page_bytes)
		add_moved_objects(view, plan);
}
