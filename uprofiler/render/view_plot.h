/* Describes a plot independently of gnuplot. The renderer escapes its strings. */
#pragma once

#include "stats/compare.h"

enum curve_style {
	CURVE_POINTS, /* joined points with error bars */
	CURVE_BAND, /* joined points, with the range between their bounds shaded */
	CURVE_LINE,
	CURVE_GUIDE, /* a dashed grey line */
	CURVE_BASELINE, /* a thin grey line */
	CURVE_AREA, /* a filled area between the bounds */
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
	char *name; /* name in the key (legend), or NULL to leave the curve out of it */
	enum curve_style style;
	int color; /* an index into the palette, COLOR_NEXT or COLOR_BLACK */
	VEC(struct plot_point) points;
};

struct plot_axis {
	const char *name;
	/*
	 * The unit, or NULL. It gets an SI prefix, except that "%" shows fractions as percentages
	 * and "B" shows sizes with binary prefixes.
	 */
	const char *unit;
	bool logarithmic;
};

/* A named interval of an axis that shows names instead of numbers. */
struct plot_category {
	char *name, *second_line; /* second_line may be NULL */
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

/* A cell of a matrix plot. @x and @y are the positions of two categories. */
struct plot_tile {
	double x, y;
	double shade; /* from 0 to 1 */
	char *text;
};

struct plot {
	char *title;
	const char *name; /* the value of --view that selects it, or NULL */
	/* Plots of several results that share this title are drawn as one. It may be NULL. */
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

/*
 * Appends a plot, and copies the title and the axis names. The returned pointer is valid until the
 * next plot is added.
 */
NEVER_NULL struct plot *plot_add(plot_list *plots, const char *title, struct plot_axis x,
				 struct plot_axis y);
void plot_deinit(struct plot *plot);

/* Appends a curve. The returned pointer is valid until the next curve is added. */
NEVER_NULL struct plot_curve *plot_add_curve(struct plot *plot, const char *name,
					     enum curve_style style, int color);
/* Returns the curve of that name, and adds it if it is new. */
NEVER_NULL struct plot_curve *plot_curve(struct plot *plot, const char *name,
					 enum curve_style style);
/* These two add a point, with or without bounds, unless a coordinate is not finite. */
void plot_point(struct plot_curve *curve, double x, struct estimate y);
void plot_value(struct plot_curve *curve, double x, double y);
/* Adds a horizontal guide at @y, from @from_x to @to_x. */
void plot_guide(struct plot *plot, const char *name, double y, double from_x, double to_x);
/* Adds a horizontal line at @y, which the curves are relative to. */
void plot_baseline(struct plot *plot, double y, double from_x, double to_x);

/* Appends a category that is one unit wide, and returns its position. */
double category_add(category_list *categories, const char *name, const char *second_line);
/* Returns the position of the category of that name, and adds it if it is new. */
double category_find(category_list *categories, const char *name);

/* Returns an axis in bytes per second if @bytes is true, and otherwise in events per second. */
struct plot_axis plot_rate_axis(const char *name, bool bytes, bool logarithmic);
