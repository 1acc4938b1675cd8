/* The plots of membench: one for each kind of experiment, separately for bandwidth and latency. */
#include <sys/param.h>

#include "commands/membench/series.h"
#include "commands/membench/view.h"

/* How many series a plot of each style shows at most. */
#define MAX_BARS 24U
#define MAX_CURVES 25U
#define MAX_TILES 144U

static struct plot_axis value_axis(bool latency, bool logarithmic)
{
	return latency ? (struct plot_axis){ "Latency", "s", logarithmic } :
			 plot_rate_axis("Bandwidth", true, false);
}

/* Returns the factor that converts a point's value to the unit of its axis (ns to s). */
static double scale_of(const struct bench_record *point)
{
	return bench_is_latency(point) ? 1e-9 : 1;
}

/*
 * Adds a plot. Its title says what all series have in common, and whether only the first
 * @max_series are drawn.
 */
static struct plot *add_plot(plot_list *plots, const struct family *family, const char *what,
			     size_t max_series, struct plot_axis x, struct plot_axis y)
{
	AUTO_FREE char *common = family_name(family, 0);
	AUTO_FREE char *first = xasprintf(" (first %zu)", max_series);
	AUTO_FREE char *title =
		xasprintf("%s%s%s%s", what, family->series.count > max_series ? first : "",
			  *common ? ": " : "", common);

	return plot_add(plots, title, x, y);
}

static void add_bars(plot_list *plots, const struct family *family, bool latency)
{
	unsigned int implied = family->varying & 1U << TRAIT_STRESS ? STRESS_BUFFER : 0;
	unsigned int traits = family->varying & ~implied ?: family->varying ?: 1U << TRAIT_OP;
	struct plot *plot = add_plot(plots, family, latency ? "Latency" : "Bandwidth", MAX_BARS,
				     (struct plot_axis){ 0 }, value_axis(latency, false));

	plot->horizontal = true;
	plot_add_curve(plot, "median", CURVE_BARS, 5);
	plot_add_curve(plot, "p95", CURVE_DOTS, 1);
	plot_add_curve(plot, "worst", CURVE_CROSSES, COLOR_BLACK);
	for (size_t i = 0; i < MIN(family->series.count, MAX_BARS); i++) {
		const struct bench_record *point = family->series.at[i].points.at[0];
		const struct figure *figure = bench_figure(point);
		AUTO_FREE char *name = series_name(&family->series.at[i], traits);
		double x = category_add(&plot->x_categories, name, NULL);

		plot_value(&plot->curves.at[0], x, scale_of(point) * figure->median.value);
		plot_value(&plot->curves.at[1], x, scale_of(point) * figure->p95);
		plot_value(&plot->curves.at[2], x, scale_of(point) * figure->worst);
	}
}

/* Marks the ends of the cache levels that the first series has found. */
static void mark_levels(struct plot *plot, const struct bench_result *bench,
			const struct family *family)
{
	const struct bench_record *first = family->series.at->points.at[0];

	vec_each(level, &bench->levels) {
		if (level->size_bytes && level->cpu == first->cpu &&
		    strcmp(level->op, first->op) == 0 && strcmp(level->pool, first->pool) == 0)
			vec_push(&plot->markers, (double)level->size_bytes,
				 xasprintf("%s %s", level->level,
					   text_size((double)level->size_bytes).text),
				 6);
	}
}

static struct plot_axis x_axis(enum bench_kind kind)
{
	if (kind == BENCH_SWEEP || kind == BENCH_SUSTAINABLE)
		return (struct plot_axis){ kind == BENCH_SWEEP ? "Buffer" : "Stride", "B", true };
	if (kind == BENCH_LOAD)
		return plot_rate_axis("Bandwidth of the stressors", true, false);
	return (struct plot_axis){ .name = "Stressors" };
}

/*
 * Adds a plot with a curve for each series. With @of_stressors, the curves show the stressors'
 * bandwidth instead of the observed core's result.
 */
static struct plot *add_curves(plot_list *plots, const struct family *family, const char *what,
			       bool latency, bool of_stressors)
{
	struct plot *plot = add_plot(plots, family, what, MAX_CURVES, x_axis(family->kind),
				     value_axis(latency, family->kind == BENCH_SWEEP));

	for (size_t i = 0; i < MIN(family->series.count, MAX_CURVES); i++) {
		AUTO_FREE char *name = series_name(&family->series.at[i], family->varying);
		struct plot_curve *curve = plot_add_curve(plot, name, CURVE_BAND, COLOR_NEXT);

		vec_each(point, &family->series.at[i].points) {
			struct estimate y = of_stressors ?
						    (*point)->stressor_bytes_per_s :
						    estimate_scale(bench_figure(*point)->median,
								   scale_of(*point));

			y.value = fmax(y.value, 0);
			plot_point(curve, series_x(family->kind, *point), y);
		}
	}
	return plot;
}

/* Adds a matrix of the slowdown with the most stressors, by observed pool and stressor pool. */
static void add_matrix(plot_list *plots, const struct family *family)
{
	unsigned int side = family->varying & ~STRESS_BUFFER ?: 1U << TRAIT_POOL;
	struct plot *plot = add_plot(plots, family, "Slowdown with the most stressors", MAX_TILES,
				     (struct plot_axis){ .name = "Pool of the stressors" },
				     (struct plot_axis){ 0 });
	double max_slowdown = 0.05;

	vec_each(series, &family->series)
		max_slowdown =
			fmax(max_slowdown,
			     series_slowdown(series, series->points.at[series->points.count - 1]));
	for (size_t i = 0; i < MIN(family->series.count, MAX_TILES); i++) {
		const struct series *series = &family->series.at[i];
		const struct bench_record *last = series->points.at[series->points.count - 1];
		AUTO_FREE char *row = series_name(series, side);
		double slowdown = series_slowdown(series, last);
		bool significant = series_is_significant(series, last);

		vec_push(&plot->tiles,
			 category_find(&plot->x_categories,
				       series->points.at[0]->stressor_pool ?: ""),
			 category_find(&plot->y_categories, row),
			 significant * fmax(slowdown, 0) / max_slowdown,
			 xasprintf("%+.1f%%%s", 100 * slowdown, significant ? "" : " (noise)"));
	}
}

static void add_family(plot_list *plots, const struct bench_result *bench,
		       const struct family *family, bool latency)
{
	switch (family->kind) {
	case BENCH_SWEEP:
		mark_levels(add_curves(plots, family, "By size", latency, false), bench, family);
		break;
	case BENCH_SUSTAINABLE:
		add_curves(plots, family, "By stride", latency, false);
		break;
	case BENCH_LOAD:
		add_curves(plots, family, "By load", latency, false);
		break;
	case BENCH_LADDER:
		add_curves(plots, family, "Observed core", latency, false);
		add_curves(plots, family, "Stressors together", false, true);
		if (family->varying & (1U << TRAIT_POOL | 1U << TRAIT_STRESS_POOL))
			add_matrix(plots, family);
		break;
	default:
		add_bars(plots, family, latency);
	}
}

void membench_add_plots(plot_list *plots, const struct bench_result *bench)
{
	for (int kind = BENCH_BANDWIDTH; kind <= BENCH_LOAD; kind++) {
		for (int measure = 0; measure < MEASURE_BOTH; measure++) {
			CLEANUP(family_deinit)
			struct family family = family_of(bench, kind, measure);

			if (family.series.count)
				add_family(plots, bench, &family, measure == MEASURE_LATENCY);
		}
	}
}
