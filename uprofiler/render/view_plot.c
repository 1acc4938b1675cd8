#include "render/view_plot.h"

#include <math.h>

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

struct plot *plot_add(plot_list *plots, const char *title, struct plot_axis x, struct plot_axis y)
{
	x.name = copy_or_null(x.name);
	y.name = copy_or_null(y.name);
	vec_push(plots, .title = xstrdup(title), .x = x, .y = y);
	return &plots->at[plots->count - 1];
}

static void categories_deinit(category_list *categories)
{
	vec_each(category, categories) {
		free(category->name);
		free(category->second_line);
	}
	vec_free(categories);
}

void plot_deinit(struct plot *plot)
{
	free(plot->title);
	free((char *)plot->x.name);
	free((char *)plot->y.name);
	categories_deinit(&plot->x_categories);
	categories_deinit(&plot->y_categories);
	vec_each(curve, &plot->curves) {
		free(curve->name);
		vec_free(&curve->points);
	}
	vec_free(&plot->curves);
	vec_each(marker, &plot->markers)
		free(marker->label);
	vec_free(&plot->markers);
	vec_each(tile, &plot->tiles)
		free(tile->text);
	vec_free(&plot->tiles);
}

struct plot_curve *plot_add_curve(struct plot *plot, const char *name, enum curve_style style,
				  int color)
{
	vec_push(&plot->curves, copy_or_null(name), style, .color = color);
	return &plot->curves.at[plot->curves.count - 1];
}

struct plot_curve *plot_curve(struct plot *plot, const char *name, enum curve_style style)
{
	vec_each(curve, &plot->curves) {
		if (name && curve->name && strcmp(curve->name, name) == 0)
			return curve;
	}
	return plot_add_curve(plot, name, style, COLOR_NEXT);
}

void plot_point(struct plot_curve *curve, double x, struct estimate y)
{
	if (isfinite(x) && isfinite(y.value))
		vec_push(&curve->points, x, y);
}

void plot_value(struct plot_curve *curve, double x, double y)
{
	plot_point(curve, x, (struct estimate){ y, NAN, NAN });
}

void plot_guide(struct plot *plot, const char *name, double y, double from_x, double to_x)
{
	struct plot_curve *curve = plot_add_curve(plot, name, CURVE_GUIDE, COLOR_NEXT);

	plot_value(curve, from_x, y);
	plot_value(curve, to_x, y);
}

void plot_baseline(struct plot *plot, double y, double from_x, double to_x)
{
	plot_guide(plot, NULL, y, from_x, to_x);
	plot->curves.at[plot->curves.count - 1].style = CURVE_BASELINE;
}

double category_add(category_list *categories, const char *name, const char *second_line)
{
	double position = (double)categories->count;

	vec_push(categories, xstrdup(name), copy_or_null(second_line), position, .width = 1);
	return position;
}

double category_find(category_list *categories, const char *name)
{
	vec_each(category, categories) {
		if (strcmp(category->name, name) == 0)
			return category->center;
	}
	return category_add(categories, name, NULL);
}

struct plot_axis plot_rate_axis(const char *name, bool bytes, bool logarithmic)
{
	return (struct plot_axis){ name, bytes ? "B/s" : " events/s", logarithmic };
}
