#include "render/plot_axes.h"

#include <math.h>
#include <sys/param.h>

#include "util/text.h"

/*
 * Widths in characters: of the x axis, of the narrowest category below it that still gets a label,
 * and of the longest label beside the y axis.
 */
#define CHARACTERS_ACROSS 108.0
#define MIN_LABEL_WIDTH 5
#define MAX_SIDE_LABEL_WIDTH 52U

/*
 * Writes @text as a string literal with every byte as an octal escape. gnuplot runs backquotes and
 * expands macros before it reads escapes, so nothing in the text can be executed. It also keeps a
 * digit from being read as part of the escape before it. With @is_format, "%" is doubled.
 */
static void put_escaped(FILE *script, const char *text, size_t limit, bool is_format)
{
	AUTO_FREE char *fitted = text_fit(text, limit);

	fputc('"', script);
	for (const char *at = fitted; *at; at++)
		fprintf(script, "\\%03o%s", (unsigned char)*at,
			is_format && *at == '%' ? "\\045" : "");
	fputc('"', script);
}

void put_string(FILE *script, const char *text, size_t limit)
{
	put_escaped(script, text, limit, false);
}

bool axis_can_show(const struct axis_scale *scale, double value)
{
	return isfinite(value) && (!scale->axis->logarithmic || value > 0);
}

static void widen(struct axis_scale *scale, double value)
{
	if (!axis_can_show(scale, value))
		return;
	scale->min = fmin(scale->min, value);
	scale->max = fmax(scale->max, value);
	scale->only_integers &= value == floor(value);
}

static bool has_unit(const struct axis_scale *scale, const char *unit)
{
	return strcmp(scale->axis->unit ?: "", unit) == 0;
}

/* Chooses the SI prefix that keeps the numbers on the axis short. */
static void choose_unit(struct axis_scale *scale)
{
	static const char *const prefixes[] = { "n", "u", "m", "", "k", "M", "G", "T" };

	if (isnan(scale->min))
		scale->min = scale->max = 1;

	double typical = scale->axis->logarithmic ? 3 * sqrt(scale->min * scale->max) : scale->max;
	int power = (int)fmin(fmax(floor(log10(fmax(typical, 1e-9)) / 3), -3),
			      has_unit(scale, "s") ? 0 : 4);

	if (has_unit(scale, "") || has_unit(scale, "%") || has_unit(scale, "B"))
		power = 0;
	scale->unit = has_unit(scale, "%") ? 0.01 : pow(1000, power);
	scale->prefix = prefixes[power + 3];
}

struct plot_scales plot_scales(const struct plot *plot)
{
	struct plot_scales scales = { { &plot->x, NAN, NAN, .only_integers = true },
				      { &plot->y, NAN, .max = NAN } };

	vec_each(curve, &plot->curves) {
		/* A bar needs room on both sides. */
		double margin = curve->style == CURVE_BARS ? 0.7 : 0;

		vec_each(point, &curve->points) {
			widen(&scales.x, point->x);
			scales.x.max = fmax(scales.x.max, margin ? point->x + margin : NAN);
			widen(&scales.y, point->y.value);
			widen(&scales.y, point->y.high);
			widen(&scales.y, plot->y.logarithmic ? NAN : point->y.low);
		}
	}
	choose_unit(&scales.x);
	choose_unit(&scales.y);
	return scales;
}

static void put_label(FILE *script, char name, const struct axis_scale *scale)
{
	const struct plot_axis *axis = scale->axis;
	AUTO_FREE char *label =
		axis->unit && !has_unit(scale, "B") ?
			xasprintf("%s (%s%s)", axis->name, scale->prefix, axis->unit) :
			xstrdup(axis->name ?: "");

	fprintf(script, "set %clabel ", name);
	put_string(script, label, 100);
	fputc('\n', script);
}

static void put_logarithmic_range(FILE *script, char name, const struct axis_scale *scale,
				  double headroom)
{
	double min = scale->min / scale->unit, max = scale->max / scale->unit;

	fprintf(script, "set logscale %c\nset %crange [%g:%g]\n", name, name, min / 1.3,
		1.3 * max * pow(max / min, headroom));
	if (!has_unit(scale, "B") && max >= 300 * min)
		return;
	fprintf(script, "set %ctics ()\n", name);
	for (int step = 0; step < 18; step++) {
		double tic = has_unit(scale, "B") ?
				     ldexp(1, 6 + 2 * step) :
				     (double[]){ 1, 2, 5 }[step % 3] *
					     pow(10, floor(log10(min)) - 1 + floor(step / 3.0));

		if (has_unit(scale, "B"))
			fprintf(script, "set %ctics add ('%s' %.1f)\n", name, text_size(tic).text,
				tic);
		else
			fprintf(script, "set %ctics add (%g)\n", name, tic);
	}
}

static void put_range(FILE *script, char name, const struct axis_scale *scale, bool fits_data,
		      double headroom)
{
	double min = scale->min / scale->unit, max = scale->max / scale->unit;

	if (scale->axis->logarithmic) {
		put_logarithmic_range(script, name, scale, headroom);
		return;
	}
	min = fits_data ? min : fmin(min, 0);

	double span = fmax(max - min, fits_data ? 0.02 * fabs(min) + 1e-3 : 1e-3);

	fprintf(script, "set %crange [%g:%g]\n", name, min - (min ? 0.04 * span : 0),
		min + span * (1 + headroom));
	if (scale->only_integers && !scale->axis->unit && span <= 16)
		fprintf(script, "set %ctics 1\n", name);
}

/* Adds a tic for @category. gnuplot reads a tic's label as a printf() format. */
static void put_tic(FILE *script, char name, const struct plot_category *category, size_t width)
{
	fprintf(script, "set %ctics add (", name);
	put_escaped(script, category->name, width, true);
	if (category->second_line) {
		fputs(".\"\\n\".", script);
		put_escaped(script, category->second_line, MAX(width, 16U), true);
	}
	fprintf(script, " %g)\n", category->center);
}

static double categories_start(const category_list *categories)
{
	return categories->at->center - categories->at->width / 2;
}

static double categories_end(const category_list *categories)
{
	const struct plot_category *last = &categories->at[categories->count - 1];

	return last->center + last->width / 2;
}

static void put_categories_below(FILE *script, const category_list *categories)
{
	double start = categories_start(categories), end = categories_end(categories);

	fprintf(script, "set xrange [%g:%g]\nset xtics ('' %g) scale 0\n", start, end, start);
	vec_each(category, categories) {
		double share = category->width / (end - start);

		if (category->shaded && share > 0.01)
			fprintf(script,
				"set object rect from %g, graph 0 to %g, graph 1 behind fc rgb "
				"'#f3f3f3' fs solid noborder\n",
				category->center - category->width / 2,
				category->center + category->width / 2);
		if (share * CHARACTERS_ACROSS >= MIN_LABEL_WIDTH)
			put_tic(script, 'x', category, (size_t)(share * CHARACTERS_ACROSS));
	}
	if (categories->at->second_line)
		fputs("set bmargin 4.5\nset xlabel offset 0,-0.7\n", script);
}

/* Labels the y axis with @categories, the first at the top. */
static void put_categories_beside(FILE *script, const category_list *categories, double headroom)
{
	double start = categories_start(categories), end = categories_end(categories);
	size_t width = 0;

	fprintf(script, "set yrange [%g:%g]\nset ytics () scale 0 font ',%d'\n", end,
		start - headroom * (end - start), categories->count > 12 ? 8 : 11);
	vec_each(category, categories) {
		put_tic(script, 'y', category, MAX_SIDE_LABEL_WIDTH);
		width = MAX(width,
			    MAX(strlen(category->name), strlen(category->second_line ?: "")));
	}
	fprintf(script, "set lmargin %g\nset grid noytics\n",
		0.85 * (double)MIN(width, MAX_SIDE_LABEL_WIDTH) + 4);
}

void put_axes(FILE *script, const struct plot *plot, const struct plot_scales *scales,
	      double headroom)
{
	if (plot->horizontal) {
		put_label(script, 'x', &scales->y);
		put_range(script, 'x', &scales->y, plot->y_fits_data, 0.05);
		put_categories_beside(script, &plot->x_categories, headroom);
		fputs("set grid xtics\n", script);
		return;
	}
	put_label(script, 'x', &scales->x);
	put_label(script, 'y', &scales->y);
	if (plot->x_categories.count)
		put_categories_below(script, &plot->x_categories);
	else
		put_range(script, 'x', &scales->x, false, 0.02);
	if (plot->y_categories.count)
		put_categories_beside(script, &plot->y_categories, 0);
	else
		put_range(script, 'y', &scales->y, plot->y_fits_data, headroom);
}
