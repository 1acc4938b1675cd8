/* The view of a ranking curve. */
#include <inttypes.h>

#include "commands/rank/result.h"
#include "stats/summary.h"

/* A bend lies at least this share of the whole gain off the straight line between its neighbors. */
#define MIN_BEND_SHARE 0.06
#define MAX_BENDS 3

/* Returns the slowdown at the working set, from its point if the result does not record it. */
static double remaining_slowdown(const struct ranking *ranking)
{
	if (isfinite(ranking->working_set_slowdown))
		return ranking->working_set_slowdown;
	vec_each(point, &ranking->points) {
		if (point->pages == ranking->working_set_pages)
			return fmax(point->runtime_ns.value / ranking_cached_ns(ranking) - 1, 0);
	}
	return NAN;
}

static void add_sufficient_pages(struct view *view, const struct ranking *ranking)
{
	struct label bound = format_percent(ranking->max_slowdown, false);
	int64_t pages = ranking->sufficient_pages;

	if (pages > 0)
		string_list_addf(&view->findings, "A slowdown of at most %s takes %s (%.0f KiB).",
				 bound.text, text_count(pages, "cached page").text,
				 (double)pages * (double)ranking->head.machine.page_bytes / 1024);
	else if (ranking->max_slowdown > 0)
		string_list_addf(&view->findings,
				 pages ? "It is inconclusive how many pages keep the slowdown "
					 "within %s; an idle machine or a larger -n would tell." :
					 "The slowdown is within %s even with no page cached.",
				 bound.text);
}

/*
 * Returns the point between @first and @last that lies farthest below their chord, or 0 if none is
 * beyond both its own margin and *@depth, which it then updates.
 */
static size_t deepest_point(const struct point_record *points, const double *fit, size_t first,
			    size_t last, double *depth)
{
	double slope =
		(fit[last] - fit[first]) / (double)(points[last].pages - points[first].pages);
	size_t deepest = 0;

	for (size_t i = first + 1; i < last; i++) {
		double below = fit[first] +
			       slope * (double)(points[i].pages - points[first].pages) - fit[i];

		if (below > fmax(*depth, points[i].runtime_ns.high - points[i].runtime_ns.value)) {
			*depth = below;
			deepest = i;
		}
	}
	return deepest;
}

/* Names the points after which the curve flattens, found as in the Douglas-Peucker algorithm. */
static void add_bends(struct view *view, const struct ranking *ranking)
{
	const struct point_record *points = ranking->points.at;
	size_t count = ranking->points.count;
	AUTO_FREE double *fit = xcalloc(count, sizeof(*fit));
	AUTO_FREE bool *is_corner = xcalloc(count, sizeof(*is_corner));
	AUTO_FREE char *list = NULL;

	for (size_t i = 0; i < count; i++)
		fit[i] = points[i].runtime_ns.value;
	summary_fit_decreasing(fit, count);
	is_corner[count - 1] = true;
	for (int bends = 0; ranking->working_set_pages && bends < MAX_BENDS; bends++) {
		double depth = MIN_BEND_SHARE * (fit[0] - fit[count - 1]);
		size_t deepest = 0;

		for (size_t first = 0, last = 1; last < count; last++) {
			if (!is_corner[last])
				continue;
			deepest = deepest_point(points, fit, first, last, &depth) ?: deepest;
			first = last;
		}
		is_corner[deepest] = true;
	}
	for (size_t i = 1; i + 1 < count; i++) {
		AUTO_FREE char *before = is_corner[i] ? list : NULL;

		if (is_corner[i])
			list = xasprintf(
				"%s%s%s (%s slower)", before ?: "", before ? ", " : "",
				text_count(points[i].pages, "page").text,
				format_percent(fmax(fit[i] / ranking_cached_ns(ranking) - 1, 0),
					       false)
					.text);
	}
	if (list)
		string_list_addf(&view->details, "The curve bends at %s.", list);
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

	double slowdown = remaining_slowdown(ranking);
	AUTO_FREE char *remaining =
		xasprintf(", and leave%s a slowdown of %s", pages == 1 ? "s" : "",
			  format_percent(slowdown, false).text);

	string_list_addf(&view->findings,
			 "Working set: %s (%.0f KiB) of %" PRId64 "%s bring%s 95%% of the gain%s.",
			 text_count(pages, "page").text,
			 (double)pages * (double)ranking->head.machine.page_bytes / 1024,
			 first[ranking->points.count - 1].pages,
			 ranking->reversed ? ", least important first," : "", pages == 1 ? "s" : "",
			 isfinite(slowdown) ? remaining : "");
	if (ranking->working_set_low_pages < ranking->working_set_high_pages)
		string_list_addf(&view->details,
				 "Within the noise, it is %" PRId64 " to %" PRId64 " pages.",
				 ranking->working_set_low_pages, ranking->working_set_high_pages);
	if (!first->pages)
		string_list_addf(&view->details,
				 "With no page cached, the call takes %.2f times as long.",
				 first->runtime_ns.value / ranking_cached_ns(ranking));
}

static void add_table(struct view *view, const struct ranking *ranking)
{
	struct table *table = table_add(&view->tables, "Points");
	double worst_ns = 0;

	vec_each(point, &ranking->points)
		worst_ns = fmax(worst_ns, point->runtime_ns.value);
	TABLE_HEADINGS(table, "#pages cached", "#runtime", "#slowdown", "#95% interval", "", "");
	vec_each(point, &ranking->points) {
		struct estimate ratio =
			estimate_scale(point->runtime_ns, 1 / ranking_cached_ns(ranking));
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
			   estimate_scale(point->runtime_ns, 1 / ranking_cached_ns(ranking)));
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
	if (ranking->max_slowdown > 0 && ranking->max_slowdown != RANK_DEFAULT_MAX_SLOWDOWN)
		string_list_addf(&view->command, "--max-slowdown=%g%%",
				 100 * ranking->max_slowdown);
	add_working_set(view, ranking);
	add_sufficient_pages(view, ranking);
	add_bends(view, ranking);
	add_table(view, ranking);
	add_plot(view, ranking);
	if (ranking->idle_pages)
		string_list_addf(&view->notes,
				 "%s with little impact rank last, and are flushed only once, "
				 "before the call.",
				 text_count(ranking->idle_pages, "page").text);
	method_add_note(view, method, flushes ?: "");
}
