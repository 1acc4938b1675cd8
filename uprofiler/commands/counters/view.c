/* Builds the tables, plots and findings for a result of "bbprof counters". */
#include <inttypes.h>
#include <math.h>

#include "commands/counters/result.h"

/* Limits for a result read from a file: more than bbprof writes, and few enough for a table. */
#define MAX_OPS 24U
#define MAX_CORES 64U

static struct label fraction_text(const struct rated_event *event)
{
	struct label label = { "-" };
	double eighths = round(8 * event->fraction);
	int divisor = fmod(eighths, 4) == 0 ? 2 : fmod(eighths, 2) == 0 ? 4 : 8;

	if (isnan(event->fraction) && isfinite(event->ratio))
		snprintf(label.text, sizeof(label.text), "~%.2g", event->ratio);
	else if (fmod(eighths, 8) == 0 || eighths > 80)
		snprintf(label.text, sizeof(label.text), "%.4g", event->fraction);
	else if (isfinite(eighths))
		snprintf(label.text, sizeof(label.text), "%.0f/%d", event->fraction * divisor,
			 divisor);
	return label;
}

/* Adds a row from the adjacent records of @first's event. Returns the record after them. */
static const struct rated_event *add_event_row(struct table *table, const struct rated_event *first,
					       const struct rated_event *end)
{
	const struct rated_event *after = first;

	while (after < end && after->cpu == first->cpu && strcmp(after->name, first->name) == 0)
		after++;
	table_cell(table, NAN, "%s", first->name);
	for (size_t column = 1; column < table->headings.count; column++) {
		const struct rated_event *event = first;

		while (event < after && strcmp(event->op, table->headings.at[column] + 1) != 0)
			event++;
		table_cell(table, event < after ? event->ratio : NAN, "%s",
			   event < after ? fraction_text(event).text : "");
	}
	return after;
}

static void add_events(struct view *view, const rated_event_list *events,
		       const struct rated_event *first, const char *core)
{
	const struct rated_event *end = events->at + events->count;
	struct table *table = table_add(&view->tables, "Events for each line, on %s", core);

	table_heading(table, "event");
	for (const struct rated_event *event = first;
	     event < end && event < first + MAX_OPS && event->cpu == first->cpu &&
	     strcmp(event->name, first->name) == 0;
	     event++)
		table_heading(table, "#%s", event->op);
	for (const struct rated_event *event = first; event < end;)
		event = event->cpu == first->cpu ? add_event_row(table, event, end) : event + 1;
}

static void recommend(struct view *view, const struct rated_model *model, const char *core)
{
	bool both = strcmp(model->recommended, "both") == 0;
	bool named = !model->fitted && strcmp(model->name, "own") != 0;

	string_list_addf(&view->findings, "On %s, use --model %s%s%s with %s%s.", core,
			 named ? "" : "'", named ? model->name : model->formula, named ? "" : "'",
			 both ? "" : "--policy ", both ? "either policy" : model->recommended);
}

static void add_models(struct view *view, const struct counters_result *counters, int64_t cpu,
		       const char *core)
{
	static const char *const headings[] = { "model", "#least",  "#most", "#cached",
						"safe",	 "formula", NULL };
	size_t findings = view->findings.count;
	struct table *table = NULL;

	vec_each(model, &counters->models) {
		if (model->cpu != cpu)
			continue;
		if (!table) {
			table = table_add(&view->tables,
					  "What each model counts of the traffic, on %s", core);
			table_headings(table, headings);
		}
		table_cell(table, NAN, "%s", model->name);
		table_percent(table, model->min_ratio, false);
		table_percent(table, model->max_ratio, false);
		table_percent(table, model->cached_ratio, false);
		table_cell(table, NAN, "%s", model->safe ? "yes" : "no");
		table_cell(table, NAN, "%s", model->formula);
		if (model->recommended)
			recommend(view, model, core);
	}
	if (view->findings.count == findings)
		string_list_addf(&view->findings, "On %s, no model is safe.", core);
}

static void add_plot(struct view *view, const struct counters_result *counters, int64_t cpu,
		     const char *core)
{
	AUTO_FREE char *title = xasprintf("What each model counts, on %s", core);
	struct plot *plot = plot_add(&view->plots, title, (struct plot_axis){ 0 },
				     (struct plot_axis){ "Of the traffic", "%", false });

	vec_each(estimate, &counters->estimates) {
		if (estimate->cpu == cpu && plot->x_categories.count < MAX_OPS &&
		    plot->curves.count < MAX_OPS)
			plot_value(plot_curve(plot, estimate->name, CURVE_POINTS),
				   category_find(&plot->x_categories, estimate->op),
				   estimate->ratio);
	}
	if (!plot->x_categories.count)
		category_find(&plot->x_categories, "no model");
	for (int end = 0; end < 2; end++)
		plot_value(plot_curve(plot, "safe above", CURVE_GUIDE),
			   end * (double)plot->x_categories.count - 0.5, 1);
}

void counters_describe(struct view *view, const struct result *head)
{
	const struct counters_result *counters = (const struct counters_result *)head;

	view->title = "Counters";
	view->heading = xasprintf("Counters of %s", head->machine.cpu);
	vec_each(event, &counters->events) {
		if ((event > counters->events.at && event->cpu == event[-1].cpu) ||
		    view->plots.count == MAX_CORES)
			continue;

		AUTO_FREE char *core = xasprintf("core %" PRId64 " (%s)", event->cpu,
						 event->core_type ?: "unknown");

		add_events(view, &counters->events, event, core);
		add_models(view, counters, event->cpu, core);
		add_plot(view, counters, event->cpu, core);
	}
	if (!view->plots.count)
		add_plot(view, counters, 0, "core 0");
	string_list_addf(&view->notes,
			 "The buffer has %s. A plain number is reliable to 15%%; ~ marks an "
			 "unreliable count, and - an unavailable event.",
			 text_size((double)counters->size_bytes).text);
	string_list_addf(&view->notes,
			 "A safe model counts all the traffic of every operation, where a write "
			 "costs as much as %.3g read%s.",
			 counters->write_weight, counters->write_weight == 1 ? "" : "s");
}
