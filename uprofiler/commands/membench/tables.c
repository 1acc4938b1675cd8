#include "commands/membench/tables.h"

#include <inttypes.h>
#include <math.h>

#include "commands/membench/series.h"

static const char *const x_headings[] = { [BENCH_SWEEP] = "size",
					  [BENCH_LADDER] = "stressors",
					  [BENCH_SUSTAINABLE] = "stride",
					  [BENCH_LOAD] = "stressors" };

static struct grid *add_captioned(grid_list *grids, const char *title, const struct family *family,
				  unsigned int left_out)
{
	AUTO_FREE char *common = family_name(family, left_out);

	return grid_add(grids, "%s%s%s", title, *common ? ": " : "", common);
}

static void put_name(struct grid *grid, const struct series *series, unsigned int traits)
{
	AUTO_FREE char *name = series_name(series, traits);

	grid_cell(grid, NAN, "%s", name);
}

static void put_value(struct grid *grid, const struct bench_record *point, double value)
{
	grid_cell(grid, value, "%s", series_value(point, value).text);
}

static void put_median(struct grid *grid, const struct bench_record *point)
{
	if (point)
		put_value(grid, point, bench_figure(point)->median.value);
	else
		grid_cell(grid, NAN, "%s", "");
}

static void put_interval(struct grid *grid, const struct bench_record *point)
{
	struct estimate median = bench_figure(point)->median;
	struct label low = series_value(point, median.low), high = series_value(point, median.high);
	char *unit = strchr(low.text, ' ');

	if (unit && text_ends_with(high.text, unit))
		*unit = '\0';
	grid_cell(grid, median.low, "%s%s%s", low.text, unit ? " to " : "", high.text);
}

static void put_size(struct grid *grid, double bytes)
{
	grid_cell(grid, bytes, "%s", bytes > 0 ? text_size(bytes).text : "");
}

static void put_x(struct grid *grid, enum bench_kind kind, const struct bench_record *point)
{
	if (kind == BENCH_LADDER || kind == BENCH_LOAD)
		grid_cell(grid, (double)point->stressors, "%" PRId64, point->stressors);
	else
		put_size(grid, series_x(kind, point));
}

static void add_levels(grid_list *grids, const struct bench_result *bench)
{
	const struct bench_record *first = bench->levels.at;
	bool cores = false, pools = false, ops = false, latency = false, bandwidth = false;

	vec_each(level, &bench->levels) {
		cores |= level->cpu != first->cpu;
		pools |= strcmp(level->pool, first->pool) != 0;
		ops |= strcmp(level->op, first->op) != 0;
		latency |= bench_is_latency(level);
		bandwidth |= isfinite(level->bandwidth.median.value);
	}

	struct grid *grid = grid_add(grids, "Levels");

	grid_headings(grid, (const char *[]){ "", "", "", "level", "#ends at", "#listed as",
					      latency ? "#latency" : "",
					      bandwidth ? "#bandwidth" : "", NULL });
	vec_each(level, &bench->levels) {
		AUTO_FREE char *core = series_core_name(bench, level);
		double rate = level->bandwidth.median.value;

		grid_cell(grid, NAN, "%s", cores ? core : "");
		grid_cell(grid, NAN, "%s", pools ? level->pool : "");
		grid_cell(grid, NAN, "%s", ops ? level->op : "");
		grid_cell(grid, NAN, "%s", level->level);
		put_size(grid, (double)level->size_bytes);
		put_size(grid, level->reported_bytes);
		put_value(grid, level, level->latency.median.value);
		grid_cell(grid, rate, "%s", isfinite(rate) ? text_rate(rate).text : "");
	}
}

static const char *level_ending_at(const struct bench_result *bench,
				   const struct bench_record *point)
{
	vec_each(level, &bench->levels) {
		if (level->size_bytes == point->size_bytes && level->cpu == point->cpu &&
		    strcmp(level->op, point->op) == 0 && strcmp(level->pool, point->pool) == 0)
			return level->level;
	}
	return NULL;
}

static void put_row(struct grid *grid, const struct bench_result *bench,
		    const struct family *family, const struct series *series,
		    const struct bench_record *point)
{
	const char *level = family->kind == BENCH_SWEEP ? level_ending_at(bench, point) : NULL;
	double stress = point->stressor_bytes_per_s.value;

	put_name(grid, series, family->varying);
	if (x_headings[family->kind])
		put_x(grid, family->kind, point);
	put_median(grid, point);
	put_interval(grid, point);
	put_value(grid, point, bench_figure(point)->p95);
	put_value(grid, point, bench_figure(point)->worst);
	if (family->series.at->points.at[0]->stressor_op)
		grid_cell(grid, stress, "%s", stress > 0 ? text_rate(stress).text : "");
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD) {
		double slowdown = series_slowdown(series, point);

		grid_cell(grid, slowdown, "%.1f%%", 100 * slowdown);
	}
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD)
		grid_cell(grid, NAN, "%s",
			  point == series->points.at[0] || series_differs(series, point) ?
				  "" :
				  "within the noise");
	else
		grid_cell(grid, NAN, "%s%s", level ? "<- end of " : "", level ?: "");
}

/* A row for each point, with all its figures. */
static void add_rows(grid_list *grids, const char *title, const struct bench_result *bench,
		     const struct family *family)
{
	struct grid *grid = add_captioned(grids, title, family, 0);

	grid_heading(grid, "%s", "");
	if (x_headings[family->kind])
		grid_heading(grid, "#%s", x_headings[family->kind]);
	grid_headings(grid, (const char *[]){ "#median", "#95% interval", "#p95", "#worst", NULL });
	if (family->series.at->points.at[0]->stressor_op)
		grid_heading(grid, "#stressors get");
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD)
		grid_heading(grid, "#slowdown");
	grid_heading(grid, "%s", "");
	vec_each(series, &family->series) {
		vec_each(point, &series->points)
			put_row(grid, bench, family, series, *point);
	}
}

/* The last point of each series, with a column for each value of the traits @top. */
static void add_cross(grid_list *grids, const char *title, const struct family *family,
		      unsigned int top, unsigned int left_out)
{
	const unsigned int side = ALL_TRAITS & ~top;
	struct grid *grid = add_captioned(grids, title, family,
					  (top & (family->varying | 1U << TRAIT_OP)) | left_out);

	grid_heading(grid, "%s", "");
	vec_each(column, &family->series) {
		AUTO_FREE char *name = series_name(column, top & family->varying ?: top);

		if (family_leads(family, column, top))
			grid_heading(grid, "#%s", name);
	}
	vec_each(row, &family->series) {
		if (!family_leads(family, row, side))
			continue;
		put_name(grid, row, family->varying & side & ~left_out);
		vec_each(column, &family->series) {
			const struct bench_record *point = NULL;

			if (!family_leads(family, column, top))
				continue;
			vec_each(series, &family->series) {
				if (series_agree(series, row, side) &&
				    series_agree(series, column, top))
					point = series->points.at[series->points.count - 1];
			}
			put_median(grid, point);
		}
	}
}

/* A stride sweep's medians, with a table for each core and pool, and a column for each operation.
 */
static void add_strides(grid_list *grids, const struct family *family)
{
	const unsigned int side = ALL_TRAITS & ~(1U << TRAIT_OP);

	vec_each(first, &family->series) {
		if (!family_leads(family, first, side))
			continue;

		AUTO_FREE char *name = series_name(first, side & ~(1U << TRAIT_STRESS));
		struct grid *grid = grid_add(grids, "By stride: %s", name);

		grid_heading(grid, "#stride");
		vec_each(series, &family->series) {
			if (series_agree(series, first, side))
				grid_heading(grid, "#%s", series->traits[TRAIT_OP]);
		}
		for (size_t i = 0; i < first->points.count; i++) {
			put_x(grid, family->kind, first->points.at[i]);
			vec_each(series, &family->series) {
				if (series_agree(series, first, side))
					put_median(grid, i < series->points.count ?
								 series->points.at[i] :
								 NULL);
			}
		}
	}
}

static void add_events(grid_list *grids, const struct family *family)
{
	if (!family->series.at->points.at[0]->events.count)
		return;

	struct grid *grid = grid_add(grids, "Events");

	grid_heading(grid, "%s", "");
	if (x_headings[family->kind])
		grid_heading(grid, "#%s", x_headings[family->kind]);
	grid_headings(grid, (const char *[]){ "#core", "event", "#count", "#per line", NULL });
	vec_each(series, &family->series) {
		vec_each(point, &series->points) {
			vec_each(event, &(*point)->events) {
				put_name(grid, series, family->varying);
				if (x_headings[family->kind])
					put_x(grid, family->kind, *point);
				grid_cell(grid, (double)event->cpu, "%" PRId64, event->cpu);
				grid_cell(grid, NAN, "%s", event->name);
				grid_cell(grid, event->count, "%s", text_amount(event->count).text);
				grid_cell(grid, event->per_line, "%.3g", event->per_line);
			}
		}
	}
}

static void add_family(grid_list *grids, const struct bench_result *bench, enum bench_kind kind)
{
	static const char *const titles[] = { [BENCH_BANDWIDTH] = "Measured",
					      [BENCH_SWEEP] = "By size",
					      [BENCH_LADDER] = "Ladder",
					      [BENCH_LOAD] = "By load" };
	CLEANUP(family_deinit) struct family family = family_of(bench, kind, MEASURE_BOTH);

	if (!family.series.count)
		return;
	if (kind == BENCH_SUSTAINABLE)
		add_strides(grids, &family);
	else
		add_rows(grids, titles[kind], bench, &family);
	if (kind == BENCH_LADDER && family.varying & (1U << TRAIT_POOL | 1U << TRAIT_STRESS_POOL))
		add_cross(grids, "Pool against pool, on the top rung", &family, STRESS_BUFFER, 0);
	add_events(grids, &family);
}

grid_list grids_of_bench(const struct bench_result *bench)
{
	CLEANUP(family_deinit) struct family limits = family_of_limits(bench);
	CLEANUP(family_deinit)
	struct family singles = family_of(bench, BENCH_BANDWIDTH, MEASURE_BOTH);
	bool brief = strcmp(bench->experiment, bench_kind_names[BENCH_PORTRAIT]) == 0;
	grid_list grids = { 0 };

	if (brief && bench->levels.count)
		add_levels(&grids, bench);
	if (brief && singles.series.count)
		add_cross(&grids, "Medians", &singles, 1U << TRAIT_OP, STRESS_BUFFER);
	if (brief && limits.series.count)
		add_cross(&grids, "At the worst stride", &limits, 1U << TRAIT_OP, 0);
	if (brief)
		return grids;

	for (int kind = BENCH_BANDWIDTH; kind <= BENCH_LOAD; kind++)
		add_family(&grids, bench, kind);
	if (bench->levels.count)
		add_levels(&grids, bench);
	if (limits.series.count)
		add_rows(&grids, "At the worst stride", bench, &limits);
	return grids;
}
