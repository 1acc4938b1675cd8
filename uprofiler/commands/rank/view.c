/* The view of a ranking curve. */
#include <inttypes.h>

#include "commands/rank/result.h"

/* Returns the call's time with all of the curve's pages cached. */
static double cached_ns(const struct ranking *ranking)
{
	if (ranking->method.baseline_ns.value > 0)
		return ranking->method.baseline_ns.value;
	return ranking->points.at[ranking->points.count - 1].runtime_ns.value;
}

static void add_working_set(struct view *view, const struct ranking *ranking)
{
	const struct point_record *first = ranking->points.at;
	int64_t pages = ranking->working_set_pages;

	if (!pages) {
		bool too_few = view->incomplete ||
			       (first->samples && first->samples < COMPARE_FEW_SAMPLES);

		string_list_addf(
			&view->findings,
			too_few ? "Too few samples to tell the working set." :
				  "No working set: caching these pages brings no clear gain.");
		return;
	}
	string_list_addf(&view->findings,
			 "Working set: %s (%.0f KiB) of %" PRId64 "%s bring%s 95%% of the gain.",
			 text_count(pages, "page").text,
			 (double)pages * (double)ranking->head.machine.page_bytes / 1024,
			 first[ranking->points.count - 1].pages,
			 ranking->reversed ? ", least important first," : "",
			 pages == 1 ? "s" : "");
	if (ranking->working_set_low_pages < ranking->working_set_high_pages)
		string_list_addf(&view->details,
				 "Within the noise, it is %" PRId64 " to %" PRId64 " pages.",
				 ranking->working_set_low_pages, ranking->working_set_high_pages);
	if (!first->pages)
		string_list_addf(&view->details,
				 "With no page cached, the call takes %.2f times as long.",
				 first->runtime_ns.value / cached_ns(ranking));
}

static void add_table(struct view *view, const struct ranking *ranking)
{
	struct table *table = table_add(&view->tables, "Points");
	double worst_ns = 0;

	vec_each(point, &ranking->points)
		worst_ns = fmax(worst_ns, point->runtime_ns.value);
	TABLE_HEADINGS(table, "#pages cached", "#runtime", "#slowdown", "#95% interval", "", "");
	vec_each(point, &ranking->points) {
		struct estimate ratio = estimate_scale(point->runtime_ns, 1 / cached_ns(ranking));
		bool is_working_set = point->pages && point->pages == ranking->working_set_pages;

		table_count(table, point->pages);
		table_value(table, point->runtime_ns.value, text_duration);
		table_percent_estimate(
			table, (struct estimate){ ratio.value - 1, ratio.low - 1, ratio.high - 1 },
			false);
		table_bar(table, point->runtime_ns.value / worst_ns);
		table_name(table, is_working_set ? "<- working set" : "", 0);
	}
}

/* Plots the curve relative to its time with all pages cached, so that curves can be overlaid. */
static void add_plot(struct view *view, const struct ranking *ranking)
{
	struct plot *plot = view_add_plot(
		view, "ranking curve", (struct plot_axis){ .name = "Top pages that stay cached" },
		(struct plot_axis){ .name = "Runtime (all cached = 1)" });
	int64_t pages = ranking->working_set_pages;
	AUTO_FREE char *name =
		xasprintf("working set of %s (dashed)", text_count(pages, "page").text);
	struct plot_curve *curve =
		plot_add_curve(plot, pages ? name : "no clear gain", CURVE_BAND, 0);

	plot->overlay_title = "Ranking curves";
	plot->y_fits_data = true;
	vec_each(point, &ranking->points)
		plot_point(curve, (double)point->pages,
			   estimate_scale(point->runtime_ns, 1 / cached_ns(ranking)));
	plot_baseline(plot, 1, 0, (double)ranking->points.at[ranking->points.count - 1].pages);
	if (pages)
		vec_push(&plot->markers, .x = (double)pages);
}

void ranking_describe(struct view *view, const struct result *result)
{
	const struct ranking *ranking = (const struct ranking *)result;
	const struct method *method = &ranking->method;
	AUTO_FREE char *flushes = isfinite(method->sweep_ns) ?
					  xasprintf("; uncached pages are flushed every %s",
						    text_duration(method->sweep_ns).text) :
					  NULL;

	view->title = "Ranking curve";
	method_describe_target(view, result, method);
	method_add_options(view, method, method->backend, NULL);
	if (ranking->reversed)
		string_list_addf(&view->command, "--reverse");
	add_working_set(view, ranking);
	add_table(view, ranking);
	add_plot(view, ranking);
	method_add_note(view, method, flushes ?: "");
}
