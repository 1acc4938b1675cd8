/* The graphs of a view. */
#include <math.h>

#include "output/panels.h"
#include "render/gnuplot.h"
#include "render/view.h"

#define MOST_NAMES 12

/* What an axis covers, and what its numbers are in. */
struct scale {
	const struct graph_axis *axis;
	double least, most, size;
	const char *prefix;
};

static bool fits(const struct scale *scale, double value)
{
	return isfinite(value) && (!scale->axis->logarithmic || value > 0);
}

static void widen(struct scale *scale, double value)
{
	if (!fits(scale, value))
		return;
	scale->least = fmin(scale->least, value);
	scale->most = fmax(scale->most, value);
}

static void choose_size(struct scale *scale)
{
	static const char *const prefixes[] = { "n", "u", "m", "", "k", "M", "G", "T" };
	const char *unit = scale->axis->unit ?: "";

	if (isnan(scale->least))
		scale->least = scale->most = 1;

	double typical =
		scale->axis->logarithmic ? 3 * sqrt(scale->least * scale->most) : scale->most;
	int power = (int)fmin(fmax(floor(log10(fmax(typical, 1e-9)) / 3), -3),
			      strcmp(unit, "s") == 0 ? 0 : 4);

	if (!*unit || *unit == '%')
		power = 0;
	scale->size = *unit == '%' ? 0.01 : pow(1000, power);
	scale->prefix = prefixes[power + 3];
}

/* @room is the share of the range that is added beyond the largest value. */
static void put_axis(FILE *script, char name, const struct scale *scale, double room)
{
	const struct graph_axis *axis = scale->axis;
	double least = scale->least / scale->size, most = scale->most / scale->size;

	if (axis->unit)
		fprintf(script, "set %clabel '%s (%s%s)'\n", name, axis->name, scale->prefix,
			axis->unit);
	else
		fprintf(script, "set %clabel '%s'\n", name, axis->name);
	if (axis->logarithmic) {
		fprintf(script, "set logscale %c\nset %crange [%g:%g]\n", name, name, least / 1.3,
			1.3 * most * pow(most / least, room));
		if (most < 300 * least) {
			fprintf(script, "set %ctics (", name);
			for (int step = 0; step < 15; step++)
				fprintf(script, "%s%g", step ? ", " : "",
					(double[]){ 1, 2, 5 }[step % 3] *
						pow(10,
						    floor(log10(least)) - 1 + floor(step / 3.0)));
			fputs(")\n", script);
		}
		return;
	}
	least = fmin(least, 0);
	most = fmax(most, least + 1e-3);
	fprintf(script, "set %crange [%g:%g]\n", name, 1.1 * least, most + room * (most - least));
}

static void put_categories(FILE *script, const struct graph *graph)
{
	fprintf(script, "set xrange [-0.5:%zu - 0.5]\nset xtics (", graph->categories.count);
	for (size_t i = 0; i < graph->categories.count; i++) {
		fputs(i ? ", " : "", script);
		gnuplot_tic(script, graph->categories.at[i], 12);
		fprintf(script, " %zu", i);
	}
	fputs(")\n", script);
}

/* Returns whether it has any points. */
static bool put_data(FILE *script, const struct graph_curve *curve, size_t index,
		     const struct scale *x, const struct scale *y)
{
	bool any = false;

	fprintf(script, "$curve%zu << END\n", index);
	vec_each(point, &curve->points) {
		double value = point->y.value;

		if (!fits(x, point->x) || !fits(y, value))
			continue;
		fprintf(script, "%g %g %g %g\n", point->x / x->size, value / y->size,
			(fits(y, point->y.low) ? point->y.low : value) / y->size,
			(fits(y, point->y.high) ? point->y.high : value) / y->size);
		any = true;
	}
	fputs("END\n", script);
	return any;
}

static void put_curve(FILE *script, const struct graph_curve *curve, size_t index, size_t *colored)
{
	static const char *const strokes[] = {
		[STROKE_POINTS] = "using 1:2:3:4 with yerrorlines lw 1.4 pt 7 ps 0.5",
		[STROKE_LINE] = "using 1:2 with lines lw 1.4",
		[STROKE_GUIDE] = "using 1:2 with lines dt 2 lw 1.2",
		[STROKE_AREA] = "using 1:3:4 with filledcurves fs solid 0.6",
	};

	fprintf(script, ", $curve%zu %s lc rgb '%s' title ", index, strokes[curve->stroke],
		curve->stroke == STROKE_GUIDE ? "#555555" :
						panel_colors[(*colored)++ % PANEL_COLORS]);
	gnuplot_text(script, curve->name && index < MOST_NAMES ? curve->name : "", 26);
}

static void put_graph(FILE *script, const struct result *result, const struct graph *graph)
{
	struct scale x = { &graph->x, NAN, .most = NAN }, y = { &graph->y, NAN, .most = NAN };
	AUTO_FREE char *title =
		xasprintf("%s%s%s", graph->title, result->machine.emulated ? " (emulated)" : "",
			  result->complete ? "" : " (incomplete)");
	AUTO_FREE bool *drawn = xcalloc(graph->curves.count + 1, sizeof(*drawn));
	size_t colored = 0;

	vec_each(curve, &graph->curves) {
		vec_each(point, &curve->points) {
			widen(&x, point->x);
			widen(&y, point->y.value);
			widen(&y, point->y.high);
			widen(&y, graph->y.logarithmic ? NAN : point->y.low);
		}
	}
	choose_size(&x);
	choose_size(&y);
	panel_begin(script, NULL, title);
	fputs("set ytics autofreq\nset key top center horizontal maxcols 4\n", script);
	if (graph->categories.count)
		put_categories(script, graph);
	else
		put_axis(script, 'x', &x, 0.02);
	put_axis(script, 'y', &y, graph->curves.count > 4 ? 0.4 : 0.22);
	vec_each(curve, &graph->curves) {
		size_t index = (size_t)(curve - graph->curves.at);

		drawn[index] = put_data(script, curve, index, &x, &y);
	}
	fputs("plot NaN notitle", script);
	vec_each(curve, &graph->curves) {
		size_t index = (size_t)(curve - graph->curves.at);

		if (drawn[index])
			put_curve(script, curve, index, &colored);
	}
	fputs("\nunset logscale\nset ytics autofreq\n", script);
}

size_t panel_view(FILE *script, const struct result *result)
{
	CLEANUP(view_deinit) struct view view = view_of(result);

	vec_each(graph, &view.graphs)
		put_graph(script, result, graph);
	return view.graphs.count;
}
