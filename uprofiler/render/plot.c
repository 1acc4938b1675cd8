#include "render/plot.h"

#include <math.h>

struct graph *graph_add(graph_list *graphs, const char *title, struct graph_axis x,
			struct graph_axis y)
{
	vec_push(graphs, .title = xstrdup(title), .x = x, .y = y);
	return &graphs->at[graphs->count - 1];
}

struct graph_curve *graph_curve(struct graph *graph, const char *name, enum stroke stroke)
{
	vec_each(curve, &graph->curves) {
		if (name && curve->name && strcmp(curve->name, name) == 0)
			return curve;
	}
	vec_push(&graph->curves, name ? xstrdup(name) : NULL, .stroke = stroke);
	return &graph->curves.at[graph->curves.count - 1];
}

void graph_point(struct graph_curve *curve, double x, struct estimate y)
{
	if (isfinite(x) && isfinite(y.value))
		vec_push(&curve->points, x, y);
}

void graph_value(struct graph_curve *curve, double x, double y)
{
	graph_point(curve, x, (struct estimate){ y, NAN, NAN });
}

double graph_category(struct graph *graph, const char *name)
{
	size_t index = 0;

	while (index < graph->categories.count && strcmp(graph->categories.at[index], name) != 0)
		index++;
	if (index == graph->categories.count)
		vec_push(&graph->categories, xstrdup(name));
	return (double)index;
}

void graph_list_deinit(graph_list *graphs)
{
	vec_each(graph, graphs) {
		free(graph->title);
		vec_each(category, &graph->categories)
			free(*category);
		vec_free(&graph->categories);
		vec_each(curve, &graph->curves) {
			free(curve->name);
			vec_free(&curve->points);
		}
		vec_free(&graph->curves);
	}
	vec_free(graphs);
}
