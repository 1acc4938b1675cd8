/* Ranking curves, each scaled to its own runtime with all pages cached. */
#include <inttypes.h>
#include <math.h>

#include "output/panels.h"
#include "render/gnuplot.h"
#include "util/text.h"

static void put_data(FILE *script, const struct result *rank, size_t curve)
{
	double unit_ns = result_cached_ns(rank);

	fprintf(script, "$curve%zu << END\n", curve);
	vec_each(point, &rank->points) {
		struct estimate ns = point->runtime_ns;

		fprintf(script, "%" PRId64 " %g %g %g\n", point->pages, ns.value / unit_ns,
			fmin(ns.low, ns.value) / unit_ns, fmax(ns.high, ns.value) / unit_ns);
	}
	fputs("END\n", script);
	if (rank->working_set_pages)
		fprintf(script,
			"set arrow from %" PRId64
			", graph 0 rto 0, graph 0.55 nohead dt 2 lc rgb '%s'\n",
			rank->working_set_pages, panel_colors[curve % PANEL_COLORS]);
}

static void put_curve(FILE *script, const struct plot_input *input, size_t curve, bool alone)
{
	static const int points[] = { 7, 5, 9, 13, 11 };
	const struct result *rank = input->result;
	const char *color = panel_colors[curve % PANEL_COLORS];

	fprintf(script,
		", $curve%zu using 1:3:4 with filledcurves fc rgb '%s' fs transparent solid 0.2 "
		"noborder notitle"
		", $curve%zu using 1:2 with linespoints lw 1.5 pt %d ps 0.55 lc rgb '%s' title ",
		curve, color, curve, points[curve % ARRAY_SIZE(points)], color);
	if (!alone) {
		gnuplot_text(script, input->label, 36);
		fprintf(script, ".'%s: '.", rank->machine.emulated ? " (emulated)" : "");
	}
	if (rank->working_set_pages)
		fprintf(script, "'working set of %s (dashed)'",
			text_count(rank->working_set_pages, "page").text);
	else
		fputs("'no clear gain'", script);
}

void panel_curves(FILE *script, const struct plot_input *inputs, size_t count)
{
	VEC(const struct plot_input *) curves AUTO_VEC = { 0 };
	double high = 1.02, low = 1;
	int64_t most_pages = 1;

	for (const struct plot_input *input = inputs; input < inputs + count; input++) {
		if (input->result->kind != RESULT_RANK)
			continue;
		vec_push(&curves, input);
		vec_each(point, &input->result->points) {
			double unit_ns = result_cached_ns(input->result);

			high = fmax(high, fmax(point->runtime_ns.high, point->runtime_ns.value) /
						  unit_ns);
			low = fmin(low,
				   fmin(point->runtime_ns.low, point->runtime_ns.value) / unit_ns);
			most_pages = point->pages > most_pages ? point->pages : most_pages;
		}
	}

	bool alone = curves.count == 1;

	panel_begin(script, alone ? curves.at[0]->result : NULL,
		    alone ? "ranking curve" : "Ranking curves");
	fprintf(script,
		"set key vertical\nset xlabel 'Top pages that stay cached'\n"
		"set ylabel 'Runtime (all cached = 1)'\n"
		"set xrange [0:%g]\nset yrange [%g:%g]\n",
		1.02 * (double)most_pages, low - 0.04 * (high - low),
		high + (0.04 + 0.06 * (double)curves.count) * (high - low));
	if (most_pages <= 12)
		fputs("set xtics 1\n", script);
	for (size_t i = 0; i < curves.count; i++)
		put_data(script, curves.at[i]->result, i);
	fputs("plot 1 lc rgb '#888888' lw 0.6 notitle", script);
	for (size_t i = 0; i < curves.count; i++)
		put_curve(script, curves.at[i], i, alone);
	fputc('\n', script);
}
