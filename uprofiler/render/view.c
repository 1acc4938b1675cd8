#include "render/view.h"

#include <math.h>

#include "output/cells.h"

struct view view_of(const struct result *result)
{
	static void (*const describers[RESULT_KINDS])(struct view *, const struct result *) = {
		[RESULT_COUNTERS] = view_counters,
		[RESULT_REGULATE] = view_regulation,
		[RESULT_INJECT] = view_injection,
	};
	struct view view = { 0 };

	describers[result->kind](&view, result);
	return view;
}

void view_deinit(struct view *view)
{
	free(view->heading);
	word_list_deinit(&view->findings);
	word_list_deinit(&view->methods);
	grid_list_deinit(&view->grids);
	graph_list_deinit(&view->graphs);
}

void view_say(word_list *sentences, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vec_push(sentences, xvasprintf(format, args));
	va_end(args);
}

struct label view_percent(double share, bool signed_too)
{
	struct label label = { "" };

	if (isfinite(share))
		snprintf(label.text, sizeof(label.text), signed_too ? "%+.1f%%" : "%.1f%%",
			 fabs(share) < 0.0005 ? 0 : 100 * share);
	return label;
}

struct label view_rate(double per_s, bool bytes)
{
	struct label label = { "" };

	if (isfinite(per_s) && bytes)
		return text_rate(per_s);
	if (isfinite(per_s))
		snprintf(label.text, sizeof(label.text), "%.40s/s", text_amount(per_s).text);
	return label;
}

struct graph_axis view_rate_axis(const char *name, bool bytes, bool logarithmic)
{
	return (struct graph_axis){ name, bytes ? "B/s" : " events/s", logarithmic };
}

struct estimate view_scaled(struct estimate estimate, double factor)
{
	return (struct estimate){ factor * estimate.value, factor * estimate.low,
				  factor * estimate.high };
}

void view_put_bandwidth(struct grid *grid, double bytes_per_s)
{
	grid_cell(grid, bytes_per_s, "%s",
		  isfinite(bytes_per_s) ? text_rate(bytes_per_s).text : "");
}

void view_put_time(struct grid *grid, double ns)
{
	grid_cell(grid, ns, "%s", isfinite(ns) ? text_duration(ns).text : "");
}

void view_put_share(struct grid *grid, struct estimate share, bool signed_too)
{
	grid_cell(grid, share.value, "%s", view_percent(share.value, signed_too).text);
	grid_cell(grid, share.low, "%s", cell_percents(share).text);
}
