/* A panel of curves, described apart from gnuplot. Its texts are raw. */
#pragma once

#include <stdio.h>

#include "stats/compare.h"

enum stroke {
	STROKE_POINTS, /* joined, with their bounds */
	STROKE_LINE,
	STROKE_GUIDE, /* dashed and grey */
	STROKE_AREA, /* between the bounds */
};

struct graph_point {
	double x;
	struct estimate y;
};

struct graph_curve {
	char *name; /* or NULL */
	enum stroke stroke;
	VEC(struct graph_point) points;
};

struct graph_axis {
	const char *name, *unit; /* the unit gets a prefix, unless it is a percentage or NULL */
	bool logarithmic;
};

struct graph {
	char *title;
	struct graph_axis x, y;
	VEC(char *) categories; /* if there are any, x is an index into them */
	VEC(struct graph_curve) curves;
};

typedef VEC(struct graph) graph_list;

/* These two are valid until the next is added. */
NEVER_NULL struct graph *graph_add(graph_list *graphs, const char *title, struct graph_axis x,
				   struct graph_axis y);
/* The curve of that name, which is added if it is new. */
NEVER_NULL struct graph_curve *graph_curve(struct graph *graph, const char *name,
					   enum stroke stroke);
/* Leaves out what is not a number. */
void graph_point(struct graph_curve *curve, double x, struct estimate y);
void graph_value(struct graph_curve *curve, double x, double y);
/* The x of a category, which is added if it is new. */
double graph_category(struct graph *graph, const char *name);
void graph_list_deinit(graph_list *graphs);
