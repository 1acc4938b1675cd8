#include "render/plot_script.h"

#include <sys/param.h>

#include "render/plot_axes.h"

/* The height of each of several plots, and of a single plot. */
#define PLOT_INCHES 2.7
#define SINGLE_PLOT_INCHES 3.5
#define DEFAULT_BAR_WIDTH 0.75
#define MAX_NAME_WIDTH 60U
/* The width of one row of the key in characters, and how many rows fit inside the plot. */
#define KEY_ROW_WIDTH 100U
#define MAX_KEY_ROWS 4U
#define MAX_KEY_ENTRIES 25U

/* Okabe and Ito's palette, whose colors readers with color blindness can tell apart. */
static const char *const palette[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#e69f00", "#56b4e9", "#555555" };

static const char *color_of(int color)
{
	return color < 0 ? "#111111" : palette[(size_t)color % ARRAY_SIZE(palette)];
}

/* Writes the columns x, y, and the bounds of y. Returns whether the curve has any points. */
static bool put_data(FILE *script, const struct plot_curve *curve, size_t index,
		     const struct plot_scales *scales)
{
	const struct axis_scale *y = &scales->y;
	bool has_points = false;

	fprintf(script, "$curve%zu << END\n", index);
	vec_each(point, &curve->points) {
		double value = point->y.value;

		if (!axis_can_show(&scales->x, point->x) || !axis_can_show(y, value))
			continue;
		fprintf(script, "%.12g %g %g %g\n", point->x / scales->x.unit, value / y->unit,
			(axis_can_show(y, point->y.low) ? point->y.low : value) / y->unit,
			(axis_can_show(y, point->y.high) ? point->y.high : value) / y->unit);
		has_points = true;
	}
	fputs("END\n", script);
	return has_points;
}

/* Writes which columns a curve uses and how it is drawn. */
static void put_style(FILE *script, const struct plot *plot, const struct plot_curve *curve,
		      int color)
{
	static const int symbols[] = { 7, 5, 9, 13, 11 };
	const char *point = plot->horizontal ? "2:1" : "1:2";
	double half = (plot->bar_width ?: DEFAULT_BAR_WIDTH) / 2;

	switch (curve->style) {
	case CURVE_POINTS:
		fputs("1:2:3:4 with yerrorlines lw 1.4 pt 7 ps 0.5", script);
		break;
	case CURVE_BAND:
		fprintf(script, "1:2 with linespoints lw 1.5 ps 0.5 pt %d",
			symbols[(size_t)MAX(color, 0) % ARRAY_SIZE(symbols)]);
		break;
	case CURVE_LINE:
	case CURVE_GUIDE:
		fprintf(script, "1:2 with lines %s",
			curve->style == CURVE_LINE ? "lw 1.4" : "dt 2 lw 1.2");
		break;
	case CURVE_BASELINE:
		fputs("1:2 with lines lw 0.6", script);
		break;
	case CURVE_AREA:
		fputs("1:3:4 with filledcurves fs solid 0.6", script);
		break;
	case CURVE_BARS:
		fprintf(script,
			plot->horizontal ? "2:1:(0):2:($1-%g):($1+%g) with boxxyerror" :
					   "1:2:($1-%g):($1+%g):(0):2 with boxxyerror",
			half, half);
		break;
	case CURVE_INTERVALS:
		fprintf(script, "%s with vectors nohead lw %g",
			plot->horizontal ? "3:1:($4-$3):(0)" : "1:3:(0):($4-$3)",
			curve->points.count > 60 ? 0.6 : 1);
		break;
	case CURVE_DOTS:
	case CURVE_CROSSES:
		fprintf(script, "%s with points ps 0.6 pt %d", point,
			curve->style == CURVE_DOTS ? 7 : 2);
		break;
	}
}

static void put_curve(FILE *script, const struct plot *plot, size_t index, int *next_color)
{
	const struct plot_curve *curve = &plot->curves.at[index];
	bool is_guide = curve->style == CURVE_GUIDE || curve->style == CURVE_BASELINE;
	int color = curve->color == COLOR_NEXT && !is_guide ? (*next_color)++ : curve->color;

	if (curve->style == CURVE_BAND)
		fprintf(script,
			", $curve%zu using 1:3:4 with filledcurves fc rgb '%s' "
			"fs transparent solid 0.2 noborder notitle",
			index, color_of(color));
	fprintf(script, ", $curve%zu using ", index);
	put_style(script, plot, curve, color);
	fprintf(script, " lc rgb '%s' title ", is_guide ? "#555555" : color_of(color));
	put_string(script, curve->name && index < MAX_KEY_ENTRIES ? curve->name : "",
		   MAX_NAME_WIDTH);
}

/* Places the key, and returns the share of the y range that it needs above the data. */
static double put_key(FILE *script, const struct plot *plot)
{
	size_t entries = 0, widest = 0;

	vec_each(curve, &plot->curves) {
		if (!curve->name || !*curve->name || !curve->points.count)
			continue;
		entries++;
		widest = MAX(widest, MIN(text_characters(curve->name), MAX_NAME_WIDTH));
	}

	/* gnuplot makes every entry as wide as the widest name plus a sample of the line. */
	size_t per_row = MAX(KEY_ROW_WIDTH / (widest + 8) / (plot->horizontal ? 2 : 1), 1U);
	size_t rows = howmany(entries, per_row);

	fputs("set key reverse Left samplen 1.5\n", script);
	if (rows > MAX_KEY_ROWS) {
		fprintf(script, "unset rmargin\nset key outside vertical maxrows 25 font ',%d'\n",
			entries > 10 ? 6 : 8);
		return 0.05;
	}
	fprintf(script, "set key top right vertical maxrows %zu\n", MAX(rows, 1U));
	return 0.05 + 0.15 * (double)rows;
}

static void put_annotations(FILE *script, const struct plot *plot, const struct plot_scales *scales)
{
	vec_each(marker, &plot->markers) {
		double x = marker->x / scales->x.unit;

		fprintf(script,
			"set arrow from %g, graph 0 to %g, graph 0.75 nohead dt 2 lc rgb '%s'\nset "
			"label ",
			x, x, color_of(marker->color));
		put_string(script, marker->label ?: "", 20);
		fprintf(script, " at %g, graph 0.05 offset 0.5,0 font ',10'\n", x);
	}
	vec_each(tile, &plot->tiles) {
		fprintf(script,
			"set object rect at %g,%g size 0.97,0.94 fc rgb '%s' fs solid %g noborder\n"
			"set label ",
			tile->x, tile->y, color_of(4), 0.08 + 0.9 * tile->shade);
		put_string(script, tile->text, 20);
		fprintf(script, " at %g,%g center front\n", tile->x, tile->y);
	}
}

static void put_plot(FILE *script, const struct plot *plot, const char *title)
{
	struct plot_scales scales = plot_scales(plot);
	AUTO_FREE bool *has_points = xcalloc(plot->curves.count, sizeof(*has_points));
	int next_color = 0;

	fputs("set border 3 lc rgb '#444444'\n"
	      "set tics nomirror out scale 0.6\n"
	      "set grid ytics lt 1 lw 0.6 lc rgb '#e2e2e2' back\n"
	      "set style fill solid 1 noborder\n"
	      "set lmargin 9; set rmargin 3\n"
	      "set title ",
	      script);
	put_string(script, title, 120);
	fputs(" offset 0,-0.5\n", script);
	put_axes(script, plot, &scales, put_key(script, plot));
	put_annotations(script, plot, &scales);
	for (size_t i = 0; i < plot->curves.count; i++)
		has_points[i] = put_data(script, &plot->curves.at[i], i, &scales);
	fputs("plot NaN notitle", script);
	for (size_t i = 0; i < plot->curves.count; i++) {
		if (has_points[i])
			put_curve(script, plot, i, &next_color);
	}
	fputc('\n', script);
}

/* One plot in the picture, with the view that it comes from. */
struct panel {
	const struct view *view;
	const struct plot *plot;
};

typedef VEC(struct panel) panel_list;

static bool is_overlaid(const struct panel *a, const struct panel *b)
{
	return a->plot->overlay_title && b->plot->overlay_title &&
	       strcmp(a->plot->overlay_title, b->plot->overlay_title) == 0;
}

/*
 * Copies the curves and markers of @panel into @overlay. They all get @color, and the curves' names
 * get the view's label in front.
 */
static void add_to_overlay(struct plot *overlay, const struct panel *panel, int color)
{
	AUTO_FREE char *label = text_fit(panel->view->label, 36);

	vec_each(curve, &panel->plot->curves) {
		AUTO_FREE char *name =
			curve->name ?
				xasprintf("%s%s: %s", label,
					  panel->view->emulated ? " (emulated)" : "", curve->name) :
				NULL;
		struct plot_curve *copy = plot_add_curve(overlay, name, curve->style, color);

		vec_each(point, &curve->points)
			vec_append(&copy->points, *point);
	}
	vec_each(marker, &panel->plot->markers)
		vec_push(&overlay->markers, marker->x, NULL, color);
}

/* Draws @first, together with all panels that it is overlaid with. */
static void put_panel(FILE *script, const panel_list *all, const struct panel *first)
{
	const struct plot *plot = first->plot;
	plot_list plots AUTO_VEC = { 0 };
	struct plot *overlay = plot_add(&plots, plot->overlay_title ?: "", plot->x, plot->y);
	AUTO_FREE char *title = xasprintf("%s%s", plot->title, view_caveats(first->view).text);
	int count = 0;

	overlay->y_fits_data = plot->y_fits_data;
	vec_each(panel, all) {
		if (is_overlaid(panel, first))
			add_to_overlay(overlay, panel, count++);
	}
	put_plot(script, count > 1 ? overlay : plot, count > 1 ? overlay->title : title);
	plot_deinit(overlay);
}

char *plot_script(const struct view *views, size_t count, double *height_inches)
{
	panel_list all AUTO_VEC = { 0 }, drawn AUTO_VEC = { 0 };
	char *text;
	size_t bytes;
	FILE *script = xmemstream(&text, &bytes);

	for (const struct view *view = views; view < views + count; view++) {
		vec_each(plot, &view->plots) {
			struct panel panel = { view, plot };
			bool is_new = true;

			vec_each(earlier, &drawn)
				is_new &= !is_overlaid(earlier, &panel);
			vec_append(&all, panel);
			if (is_new)
				vec_append(&drawn, panel);
		}
	}
	fputs("set multiplot\n", script);
	for (size_t i = 0; i < drawn.count; i++) {
		fprintf(script, "reset\nset size 1, %g\nset origin 0, %g\n",
			1 / (double)drawn.count,
			(double)(drawn.count - 1 - i) / (double)drawn.count);
		put_panel(script, &all, &drawn.at[i]);
	}
	fputs("unset multiplot\n", script);
	fclose(script);
	*height_inches = drawn.count > 1 ? PLOT_INCHES * (double)drawn.count : SINGLE_PLOT_INCHES;
	return text;
}
