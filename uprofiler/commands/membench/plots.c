/* A memory benchmark: a panel for each kind of experiment, with latency apart from bandwidth. */
#include <math.h>
#include <sys/param.h>

#include "commands/membench/series.h"
#include "output/panels.h"
#include "render/gnuplot.h"

#define MOST_BARS 24U
#define MOST_CURVES 25U
#define MOST_INSIDE 4U /* with more, the key goes beside the plot */
#define MOST_MATRIX_CELLS 144U
#define LABEL_WIDTH 52U
#define GIGA 1e9

struct canvas {
	FILE *script;
	const struct result *result;
	const struct family *family;
	bool latency;
};

static double scaled(const struct canvas *canvas, double value)
{
	return canvas->latency ? value : value / GIGA;
}

static const char *value_label(const struct canvas *canvas)
{
	return canvas->latency ? "Latency (ns)" : "Bandwidth (GB/s)";
}

static void begin(const struct canvas *canvas, const char *title, size_t most)
{
	const struct family *family = canvas->family;
	AUTO_FREE char *common = family_name(family, 0);
	AUTO_FREE char *cut =
		family->series.count > most ? xasprintf(" (first %zu)", most) : xstrdup("");
	AUTO_FREE char *subject = xasprintf(
		"%s%s%s%s%s%s", title, cut, canvas->result->machine.emulated ? " (emulated)" : "",
		canvas->result->complete ? "" : " (incomplete)", *common ? ": " : "", common);

	panel_begin(canvas->script, NULL, subject);
	fputs("unset logscale; unset ylabel; set ytics autofreq; set key vertical maxrows 7 font "
	      "',10'\n",
	      canvas->script);
}

static void put_label(const struct canvas *canvas, const struct series *series, unsigned int traits,
		      bool is_tic)
{
	AUTO_FREE char *name = series_name(series, traits);

	(is_tic ? gnuplot_tic : gnuplot_text)(canvas->script, name, LABEL_WIDTH);
}

static size_t label_width(const struct series *series, unsigned int traits)
{
	AUTO_FREE char *name = series_name(series, traits);

	return MIN(text_characters(name), LABEL_WIDTH);
}

static void draw_bars(const struct canvas *canvas)
{
	const struct family *family = canvas->family;
	unsigned int traits =
		family->varying & ~(family->varying & 1U << TRAIT_STRESS ? STRESS_BUFFER : 0) ?:
			family->varying							      ?:
			1U << TRAIT_OP;
	size_t bars = MIN(family->series.count, MOST_BARS), width = 0;
	FILE *script = canvas->script;

	begin(canvas, canvas->latency ? "Latency" : "Bandwidth", MOST_BARS);
	fputs("$bars << END\n", script);
	for (size_t i = 0; i < bars; i++) {
		const struct figure *figure = bench_figure(family->series.at[i].points.at[0]);

		fprintf(script, "%zu %g %g %g\n", i, scaled(canvas, figure->median.value),
			scaled(canvas, figure->p95), scaled(canvas, figure->worst));
		width = MAX(width, label_width(&family->series.at[i], traits));
	}
	fprintf(script, "END\nset ytics font ',%d' (", bars > 12 ? 8 : 11);
	for (size_t i = 0; i < bars; i++) {
		put_label(canvas, &family->series.at[i], traits, true);
		fprintf(script, " %zu%s", i, i + 1 < bars ? ", " : ")\n");
	}
	fprintf(script,
		"set lmargin %g; set xlabel '%s'; set xrange [0:*]; set yrange [%g:%g]\n"
		"set grid noytics xtics; set key horizontal\n"
		"plot $bars using 2:1:(0):2:($1-0.35):($1+0.35) with boxxyerror lc rgb '%s' title "
		"'median'"
		", $bars using 3:1 with points pt 7 ps 0.6 lc rgb '%s' title 'p95'"
		", $bars using 4:1 with points pt 2 ps 0.7 lc rgb '#000000' title 'worst'\n"
		"set grid noxtics; set ytics font ''\n",
		0.85 * (double)width + 4, value_label(canvas), (double)bars - 0.4,
		-0.9 - 0.1 * (double)bars, panel_colors[5], panel_colors[1]);
}

static void set_size_axis(FILE *script, const char *name)
{
	fprintf(script, "set xlabel '%s'; set logscale x 2; set autoscale xfix; set xtics (", name);
	for (int bits = 6; bits <= 40; bits += 2)
		fprintf(script, "'%s' %.1f%s", text_size(ldexp(1, bits)).text, ldexp(1, bits),
			bits < 40 ? ", " : ")\n");
}

/* Those of the first sweep. */
static void mark_levels(const struct canvas *canvas)
{
	const struct bench_record *first = canvas->family->series.at->points.at[0];

	vec_each(level, &canvas->result->bench.levels) {
		if (!level->size_bytes || level->cpu != first->cpu ||
		    strcmp(level->op, first->op) != 0 || strcmp(level->pool, first->pool) != 0)
			continue;

		AUTO_FREE char *name =
			xasprintf("%s %s", level->level, text_size((double)level->size_bytes).text);

		fprintf(canvas->script,
			"set arrow from %g, graph 0 rto 1, graph 1 nohead dt 2 lc rgb "
			"'#888888'\nset label ",
			(double)level->size_bytes);
		gnuplot_text(canvas->script, name, 20);
		fprintf(canvas->script, " at %g, graph 0.05 offset 0.5,0 font ',10'\n",
			(double)level->size_bytes);
	}
}

static void set_axes(const struct canvas *canvas, double least, double most, size_t curves)
{
	enum bench_kind kind = canvas->family->kind;
	double room = 1.1 + (curves > 1 && curves <= MOST_INSIDE ? 0.14 * (double)curves : 0);
	FILE *script = canvas->script;

	if (kind == BENCH_SWEEP || kind == BENCH_SUSTAINABLE)
		set_size_axis(script, kind == BENCH_SWEEP ? "Buffer" : "Stride");
	else if (kind == BENCH_LOAD)
		fputs("set xlabel 'Bandwidth of the stressors (GB/s)'\n", script);
	else
		fprintf(script, "set xlabel 'Stressors'; set xtics %zu\n",
			canvas->family->series.at->points.count / 16 + 1);
	if (curves > MOST_INSIDE)
		fprintf(script, "unset rmargin; set key outside vertical maxrows 25 font ',%d'\n",
			curves > 10 ? 6 : 8);
	else if (kind == BENCH_SWEEP && canvas->latency)
		fputs("set key left\n", script);
	if (kind == BENCH_SWEEP)
		mark_levels(canvas);
	if (kind == BENCH_SWEEP && canvas->latency)
		fprintf(script, "set logscale y; set yrange [%g:%g]\n", least / 2, 1.5 * most);
	else
		fprintf(script, "set yrange [0:%g]\n", room * most);
}

/* With @stressors, what they get instead of the observed core. */
static void draw_curves(const struct canvas *canvas, const char *title, bool stressors)
{
	static const int symbols[] = { 7, 5, 9, 13, 11 };
	const struct family *family = canvas->family;
	size_t curves = MIN(family->series.count, MOST_CURVES);
	double least = INFINITY, most = 1e-9;
	FILE *script = canvas->script;

	begin(canvas, title, MOST_CURVES);
	for (size_t i = 0; i < curves; i++) {
		fprintf(script, "$line%zu << END\n", i);
		vec_each(point, &family->series.at[i].points) {
			struct estimate y = stressors ? (*point)->stressor_bytes_per_s :
							bench_figure(*point)->median;

			y.value = fmax(y.value, 0);
			fprintf(script, "%.12g %g %g %g\n",
				series_x(family->kind, *point) /
					(family->kind == BENCH_LOAD ? GIGA : 1),
				scaled(canvas, y.value), scaled(canvas, fmin(y.low, y.value)),
				scaled(canvas, fmax(y.high, y.value)));
			least = fmin(least, scaled(canvas, y.value));
			most = fmax(most, scaled(canvas, y.value));
		}
		fputs("END\n", script);
	}
	set_axes(canvas, least, most, curves);
	fprintf(script, "set ylabel '%s'\nplot ", value_label(canvas));
	for (size_t i = 0; i < curves; i++) {
		const char *color = panel_colors[i % PANEL_COLORS];

		fprintf(script,
			"$line%zu using 1:3:4 with filledcurves fc rgb '%s' fs transparent solid "
			"0.2 "
			"noborder notitle, $line%zu using 1:2 with linespoints lw 1.5 pt %d ps "
			"0.45 lc rgb '%s' title ",
			i, color, i, symbols[i % ARRAY_SIZE(symbols)], color);
		put_label(canvas, &family->series.at[i], family->varying, false);
		fputs(i + 1 < curves ? ", " : "\n", script);
	}
}

/* Where @series goes on the axis that has these @traits, and whether it is the first there. */
static size_t place_of(const struct family *family, const struct series *series,
		       unsigned int traits, bool *first)
{
	size_t place = 0;
	const struct series *earliest = family->series.at;

	for (; !series_agree(earliest, series, traits); earliest++)
		place += family_leads(family, earliest, traits);
	*first = earliest == series;
	return place;
}

static void draw_matrix(const struct canvas *canvas)
{
	const struct family *family = canvas->family;
	const unsigned int top = STRESS_BUFFER, side = family->varying & ~top ?: 1U << TRAIT_POOL;
	size_t cells = MIN(family->series.count, MOST_MATRIX_CELLS), width = 0, rows = 0,
	       columns = 0;
	FILE *script = canvas->script;
	double most = 0.05;

	begin(canvas, "Slowdown on the top rung", MOST_MATRIX_CELLS);
	fputs("set xtics font ',10' ('' -1); set ytics font ',10' ('' -1)\n", script);
	vec_each(series, &family->series)
		most = fmax(most,
			    series_slowdown(series, series->points.at[series->points.count - 1]));
	for (const struct series *series = family->series.at; series < family->series.at + cells;
	     series++) {
		double slowdown =
			series_slowdown(series, series->points.at[series->points.count - 1]);
		bool clear = series_differs(series, series->points.at[series->points.count - 1]);
		bool new_row, new_column;
		size_t row = place_of(family, series, side, &new_row);
		size_t column = place_of(family, series, top, &new_column);

		fprintf(script,
			"set object rect at %zu,%zu size 0.97,0.94 fc rgb '%s' fs solid %g "
			"noborder\n"
			"set label '%+.1f%%%s' at %zu,%zu center front\nset xtics add (",
			column, row, panel_colors[4], 0.08 + 0.9 * clear * fmax(slowdown, 0) / most,
			100 * slowdown, clear ? "" : " (noise)", column, row);
		gnuplot_tic(script, series->points.at[0]->stressor_pool ?: "", 20);
		fprintf(script, " %zu); set ytics add (", column);
		put_label(canvas, series, side, true);
		fprintf(script, " %zu)\n", row);
		rows += new_row;
		columns += new_column;
		width = MAX(width, label_width(series, side));
	}
	fprintf(script,
		"unset grid; set lmargin %g; set xlabel 'Pool of the stressors'\n"
		"plot [-0.5:%g] [%g:-0.5] -9 notitle\nset xtics font ''; set ytics font ''\n",
		0.85 * (double)width + 4, (double)columns - 0.5, (double)rows - 0.5);
}

static size_t draw_family(struct canvas *canvas)
{
	const struct family *family = canvas->family;
	bool matrix = family->varying & (1U << TRAIT_POOL | 1U << TRAIT_STRESS_POOL);

	switch (family->kind) {
	case BENCH_SWEEP:
		draw_curves(canvas, "By size", false);
		return 1;
	case BENCH_SUSTAINABLE:
		draw_curves(canvas, "By stride", false);
		return 1;
	case BENCH_LOAD:
		draw_curves(canvas, "By load", false);
		return 1;
	case BENCH_LADDER:
		draw_curves(canvas, "Observed core", false);
		canvas->latency = false;
		draw_curves(canvas, "Stressors together", true);
		if (matrix)
			draw_matrix(canvas);
		return 2 + matrix;
	default:
		draw_bars(canvas);
		return 1;
	}
}

size_t panel_bench(FILE *script, const struct result *result)
{
	size_t panels = 0;

	for (int kind = BENCH_BANDWIDTH; kind <= BENCH_LOAD; kind++) {
		for (int measure = 0; measure < MEASURE_BOTH; measure++) {
			CLEANUP(family_deinit)
			struct family family = family_of(&result->bench, kind, measure);

			if (family.series.count)
				panels += draw_family(&(struct canvas){
					script, result, &family, measure == MEASURE_LATENCY });
		}
	}
	return panels;
}
