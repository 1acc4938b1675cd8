#include "render/view.h"

#include <sys/param.h>

/* Limits the rows of each table in the HTML report. */
#define MAX_REPORT_ROWS 1000U

void view_deinit(struct view *view)
{
	free(view->subject);
	free(view->heading);
	free(view->machine);
	string_list_deinit(&view->findings);
	string_list_deinit(&view->details);
	string_list_deinit(&view->notes);
	string_list_deinit(&view->verbose_lines);
	string_list_deinit(&view->command);
	table_list_deinit(&view->tables);
	vec_each(plot, &view->plots)
		plot_deinit(plot);
	vec_free(&view->plots);
	vec_each(row, &view->map.rows) {
		free(row->name);
		vec_each(cell, &row->cells)
			free(cell->description);
		vec_free(&row->cells);
	}
	vec_free(&view->map.rows);
	string_list_deinit(&view->map.legend);
}

size_t view_rows(const struct view *view, size_t default_rows, size_t count)
{
	size_t rows = view->options.detailed ? MAX_REPORT_ROWS : view->options.rows ?: default_rows;

	return MIN(rows, count);
}

void view_add_option(struct view *view, const char *option, const char *value)
{
	if (!value || strcmp(value, "unknown") == 0)
		return;
	vec_push(&view->command, xstrdup(option));
	vec_push(&view->command, xstrdup(value));
}

struct plot *view_add_plot(struct view *view, const char *what, struct plot_axis x,
			   struct plot_axis y)
{
	AUTO_FREE char *subject = text_fit(view->subject ?: view->heading ?: view->title, 60);
	AUTO_FREE char *title = xasprintf("%s: %s", subject, what);

	return plot_add(&view->plots, title, x, y);
}

struct label view_caveats(const struct view *view)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s%s",
		 view->emulated ? " (emulated: not real figures)" : "",
		 view->incomplete ? " (incomplete)" : "");
	return label;
}
