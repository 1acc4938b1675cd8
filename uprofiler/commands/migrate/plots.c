/* A what-if experiment, as curves for a sweep and otherwise as bars. Both are scaled to solo. */
#include <inttypes.h>
#include <math.h>

#include "output/panels.h"
#include "render/gnuplot.h"
#include "util/text.h"

#define CURVES 3
#define NO_CURVE (-1)

static double solo_ns(const struct result *result)
{
	vec_each(point, &result->scenarios) {
		if (scenario_is_baseline(point) && !point->interfered)
			return point->runtime_ns.value;
	}
	return result->scenarios.at->runtime_ns.value;
}

/* The mean with its bounds, and the worst case. A bound that is missing is the value. */
static void put_values(FILE *script, const struct scenario_record *point, double unit_ns)
{
	struct estimate mean = point->runtime_ns;

	fprintf(script, " %g %g %g %g\n", mean.value / unit_ns,
		fmax(fmin(mean.low, mean.value), 0) / unit_ns,
		fmax(mean.high, mean.value) / unit_ns,
		fmax(point->max_ns.value, mean.value) / unit_ns);
}

/* In two lines, if it has several parts. */
static void put_label(FILE *script, const struct scenario_record *point)
{
	AUTO_FREE char *name = scenario_name(point);
	char *comma = strstr(name, ", ");

	if (comma)
		comma[1] = '\0';
	gnuplot_tic(script, name, 38);
	if (comma) {
		fputs(".\"\\n\".", script);
		gnuplot_tic(script, comma + 2, 38);
	}
}

static void draw_bars(FILE *script, const struct result *result)
{
	double unit_ns = solo_ns(result), high = 1;
	int rows = 0;

	panel_begin(script, result, "scenarios");
	fputs("set lmargin 36\nunset ylabel\nset grid noytics xtics lt 1 lw 0.6 lc rgb '#e2e2e2'\n"
	      "set ytics scale 0 ()\nset xlabel 'Runtime (solo = 1)'\n"
	      "set key top right horizontal\n",
	      script);
	for (int interfered = 0; interfered <= 1; interfered++) {
		vec_each(point, &result->scenarios) {
			if (point->interfered != interfered)
				continue;

			fputs("set ytics add (", script);
			put_label(script, point);
			fprintf(script, " %d)\n", rows++);
		}
	}
	rows = 0;
	for (int interfered = 0; interfered <= 1; interfered++) {
		fprintf(script, "$bars%d << END\n", interfered);
		vec_each(point, &result->scenarios) {
			if (point->interfered != interfered)
				continue;
			fprintf(script, "%d", rows++);
			put_values(script, point, unit_ns);
			high = fmax(high,
				    fmax(point->max_ns.value, point->runtime_ns.high) / unit_ns);
		}
		fputs("END\n", script);
	}
	fprintf(script, "set xrange [0:%g]\nset yrange [%g:%g]\nplot ", 1.05 * high, rows - 0.4,
		-0.7 - 0.15 * rows);
	for (int interfered = 0; interfered <= (result->stressors > 0); interfered++)
		fprintf(script,
			"%s$bars%d using 2:1:(0):2:($1-0.3):($1+0.3) with boxxyerror lc rgb '%s' "
			"title '%s', "
			"$bars%d using 2:1:3:4 with xerrorbars pt 0 lc rgb 'black' notitle, "
			"$bars%d using 5:1 with points pt 2 lc rgb 'black' title '%s'",
			interfered ? ", " : "", interfered, panel_colors[interfered],
			interfered ? "mean, interfered" : "mean, solo", interfered, interfered,
			interfered == (result->stressors > 0) ? "worst case" : "");
	fputs("\nset grid noxtics\nset ytics autofreq\n", script);
}

static bool moves(const struct scenario_record *point, const char *what)
{
	return strcmp(point->moved ?: "", what ?: "") == 0;
}

static int curve_of(const struct result *result, const struct scenario_record *point)
{
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];

	if (result_sweep(result) == SWEEP_SIZE) {
		if (!point->interfered || (point->rest && !point->pages))
			return NO_CURVE;
		return moves(point, "target") ? 0 : moves(point, "stressors") ? 2 : 1;
	}
	if (point->pages ? moves(point, last->moved) :
			   result_sweep(result) == SWEEP_PAGES && !point->rest == !last->rest)
		return point->interfered || !moves(last, "stressors") ? point->interfered :
									NO_CURVE;
	return NO_CURVE;
}

static void put_axis(FILE *script, const struct result *result)
{
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];
	enum sweep sweep = result_sweep(result);

	if (sweep == SWEEP_SIZE) {
		fputs("set xlabel 'Size of each stressor'\nset logscale x 4\nset autoscale xfix\n"
		      "set offsets graph 0.02, graph 0.02\nset xtics ()\n",
		      script);
		for (int shift = 12; shift <= 40; shift += 2)
			fprintf(script, "set xtics add ('%s' %.0f)\n", text_size(exp2(shift)).text,
				exp2(shift));
		return;
	}

	int64_t most = sweep == SWEEP_COLORS ? last->colors : last->pages;

	fprintf(script, "set xlabel '%s'\nset xrange [0:%g]\n%s",
		sweep == SWEEP_COLORS	 ? "Colors in the pool" :
		moves(last, "stressors") ? "Pages of the stressors migrated" :
					   "Top pages migrated",
		1.02 * fmax((double)most, 1), most <= 16 ? "set xtics 1\n" : "");
}

/* Returns whether the curve has points, and raises *@high to them. */
static bool put_curve(FILE *script, const struct result *result, int curve, double unit_ns,
		      double *high)
{
	enum sweep sweep = result_sweep(result);
	bool any = false;

	fprintf(script, "$sweep%d << END\n", curve);
	vec_each(point, &result->scenarios) {
		if (curve_of(result, point) != curve)
			continue;
		fprintf(script, "%" PRId64,
			sweep == SWEEP_SIZE   ? point->stressor_bytes :
			sweep == SWEEP_COLORS ? point->colors :
						point->pages);
		put_values(script, point, unit_ns);
		*high = fmax(*high, fmax(point->max_ns.value, point->runtime_ns.high) / unit_ns);
		any = true;
	}
	fputs("END\n", script);
	return any;
}

static void draw_sweep(FILE *script, const struct result *result)
{
	static const char *const subjects[] = { [SWEEP_PAGES] = "pages migrated",
						[SWEEP_COLORS] = "number of colors",
						[SWEEP_SIZE] = "size of the stressors" };
	static const char *const by_size[CURVES] = { "top pages placed", "no placement",
						     "stressors moved" };
	bool by_sizes = result_sweep(result) == SWEEP_SIZE, drawn[CURVES];
	double unit_ns = solo_ns(result), high = 1.02, low = 1;

	panel_begin(script, result, subjects[result_sweep(result)]);
	put_axis(script, result);
	for (int curve = 0; curve < CURVES; curve++)
		drawn[curve] = put_curve(script, result, curve, unit_ns, &high);
	vec_each(point, &result->scenarios)
		low = fmin(low, point->runtime_ns.value / unit_ns);
	fprintf(script,
		"set key horizontal\nset ylabel 'Runtime (solo = 1)'\nset yrange [%g:%g]\n"
		"plot 1 lc rgb '#888888' lw 0.6 notitle",
		low - 0.05 * (high - low), high + 0.15 * (high - low));
	vec_each(point, &result->scenarios) {
		if (!by_sizes && point->interfered && scenario_is_baseline(point))
			fprintf(script, ", %g dt 2 lc rgb '%s' title 'unplaced'",
				point->runtime_ns.value / unit_ns, panel_colors[1]);
	}
	for (int curve = 0; curve < CURVES; curve++) {
		const char *color = panel_colors[curve];

		if (drawn[curve])
			fprintf(script,
				", $sweep%d using 1:3:4 with filledcurves fc rgb '%s' fs "
				"transparent "
				"solid 0.2 noborder notitle"
				", $sweep%d using 1:2 with linespoints lw 1.5 pt %d ps 0.55 lc rgb "
				"'%s' title '%s'"
				", $sweep%d using 1:5 with points pt 2 ps 0.5 lc rgb '%s' notitle",
				curve, color, curve, 7 - 2 * (curve % 2) + curve / 2 * 2, color,
				by_sizes ? by_size[curve] :
				curve	 ? "interfered" :
					   "solo",
				curve, color);
	}
	fputs(", keyentry with points pt 2 ps 0.5 lc rgb 'black' title 'worst case'\n"
	      "unset logscale; unset offsets\n",
	      script);
}

void panel_scenarios(FILE *script, const struct result *result)
{
	if (result_sweep(result) == SWEEP_NONE)
		draw_bars(script, result);
	else
		draw_sweep(script, result);
}
