/* A plot of a view, described apart from gnuplot. Its texts are raw. */
#pragma once

#include "stats/compare.h"

enum curve_style {
	CURVE_POINTS, /* joined, with error bars */
	CURVE_BAND, /* joined points, with the range between their bounds shaded */
	CURVE_LINE,
	CURVE_GUIDE, /* a dashed grey line */
	CURVE_AREA, /* filled between the bounds */
	CURVE_BARS,
	CURVE_INTERVALS, /* only the line between each point's bounds */
	CURVE_DOTS,
	CURVE_CROSSES,
};

#define COLOR_NEXT (-1)
#define COLOR_BLACK (-2)

struct plot_point {
	double x;
	struct estimate y;
};

struct plot_curve {
	char *name; /* or NULL to leave it out of the key */
	enum curve_style style;
	int color; /* an index into the palette, COLOR_NEXT or COLOR_BLACK */
	VEC(struct plot_point) points;
};

struct plot_axis {
	const char *name;
	/* Or NULL. It gets an SI prefix, but "%" shows shares in percent, and "B" binary sizes. */
	const char *unit;
	bool logarithmic;
};

/* A named stretch of an axis, in place of numbers. */
struct plot_category {
	char *name, *second_line; /* the second may be NULL */
	double center, width;
	bool shaded;
};

typedef VEC(struct plot_category) category_list;

/* A vertical line. */
struct plot_marker {
	double x;
	char *label; /* or NULL */
	int color;
};

/* A square of a matrix, at a category of each axis. */
struct plot_tile {
	double x, y;
	double shade; /* from 0 to 1 */
	char *text;
};

struct plot {
	char *title;
	const char *name; /* by which --view chooses it, or NULL */
	/* If plots of several results have this title, they are drawn as one. Or NULL. */
	const char *overlay_title;
	struct plot_axis x, y;
	bool y_fits_data; /* the y axis need not include zero */
	bool horizontal; /* x runs down, and y to the right */
	double bar_width; /* or 0 for the default */
	category_list x_categories, y_categories;
	VEC(struct plot_curve) curves;
	VEC(struct plot_marker) markers;
	VEC(struct plot_tile) tiles;
};

typedef VEC(struct plot) plot_list;

/* Copies the title and the names of the axes. The pointer is valid until the next plot is added. */
NEVER_NULL struct plot *plot_add(plot_list *plots, const char *title, struct plot_axis x,
				 struct plot_axis y);
void plot_deinit(struct plot *plot);

/* The pointer is valid until the next curve is added. */
NEVER_NULL struct plot_curve *plot_add_curve(struct plot *plot, const char *name,
					     enum curve_style style, int color);
/* Returns the curve of that name, and adds it if it is new. */
NEVER_NULL struct plot_curve *plot_curve(struct plot *plot, const char *name,
					 enum curve_style style);
/* These add a point, unless a coordinate is not a number. */
void plot_point(struct plot_curve *curve, double x, struct estimate y);
void plot_value(struct plot_curve *curve, double x, double y);
/* Adds a horizontal guide at @y, from @from_x to @to_x. */
void plot_guide(struct plot *plot, const char *name, double y, double from_x, double to_x);

/* Appends a category that is one unit wide, and returns its position. */
double category_add(category_list *categories, const char *name, const char *second_line);
/* Returns the position of the category of that name, and adds it if it is new. */
double category_find(category_list *categories, const char *name);

/* Returns an axis for a rate of @bytes, or of events. */
struct plot_axis plot_rate_axis(const char *name, bool bytes, bool logarithmic);
