/* The tables of a memory benchmark. */
#include "commands/membench/view.h"

#include <inttypes.h>
#include <math.h>

#include "commands/membench/series.h"

static const char *const x_headings[] = { [BENCH_SWEEP] = "size",
					  [BENCH_LADDER] = "stressors",
					  [BENCH_SUSTAINABLE] = "stride",
					  [BENCH_LOAD] = "stressors" };

static struct table *add_captioned(table_list *tables, const char *title,
				   const struct family *family, unsigned int left_out)
{
	AUTO_FREE char *common = family_name(family, left_out);

	return table_add(tables, "%s%s%s", title, *common ? ": " : "", common);
}

static void put_name(struct table *table, const struct series *series, unsigned int traits)
{
	AUTO_FREE char *name = series_name(series, traits);

	table_cell(table, NAN, "%s", name);
}

static void put_value(struct table *table, const struct bench_record *point, double value)
{
	table_cell(table, value, "%s", series_value(point, value).text);
}

static void put_median(struct table *table, const struct bench_record *point)
{
	if (point)
		put_value(table, point, bench_figure(point)->median.value);
	else
		table_cell(table, NAN, "%s", "");
}

static void put_interval(struct table *table, const struct bench_record *point)
{
	struct estimate median = bench_figure(point)->median;
	struct label low = series_value(point, median.low), high = series_value(point, median.high);
	char *unit = strchr(low.text, ' ');

	if (unit && text_ends_with(high.text, unit))
		*unit = '\0';
	table_cell(table, median.low, "%s%s%s", low.text, unit ? " to " : "", high.text);
}

static void put_size(struct table *table, double bytes)
{
	table_cell(table, bytes, "%s", bytes > 0 ? text_size(bytes).text : "");
}

static void put_x(struct table *table, enum bench_kind kind, const struct bench_record *point)
{
	if (kind == BENCH_LADDER || kind == BENCH_LOAD)
		table_cell(table, (double)point->stressors, "%" PRId64, point->stressors);
	else
		put_size(table, series_x(kind, point));
}

static void add_levels(table_list *tables, const struct bench_result *bench)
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

	struct table *table = table_add(tables, "Levels");

	table_headings(table, (const char *[]){ "", "", "", "level", "#ends at", "#listed as",
						latency ? "#latency" : "",
						bandwidth ? "#bandwidth" : "", NULL });
	vec_each(level, &bench->levels) {
		AUTO_FREE char *core = series_core_name(bench, level);
		double rate = level->bandwidth.median.value;

		table_cell(table, NAN, "%s", cores ? core : "");
		table_cell(table, NAN, "%s", pools ? level->pool : "");
		table_cell(table, NAN, "%s", ops ? level->op : "");
		table_cell(table, NAN, "%s", level->level);
		put_size(table, (double)level->size_bytes);
		put_size(table, level->reported_bytes);
		put_value(table, level, level->latency.median.value);
		table_cell(table, rate, "%s", isfinite(rate) ? text_rate(rate).text : "");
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

static void put_row(struct table *table, const struct bench_result *bench,
		    const struct family *family, const struct series *series,
		    const struct bench_record *point)
{
	const char *level = family->kind == BENCH_SWEEP ? level_ending_at(bench, point) : NULL;
	double stress = point->stressor_bytes_per_s.value;

	put_name(table, series, family->varying);
	if (x_headings[family->kind])
		put_x(table, family->kind, point);
	put_median(table, point);
	put_interval(table, point);
	put_value(table, point, bench_figure(point)->p95);
	put_value(table, point, bench_figure(point)->worst);
	if (family->series.at->points.at[0]->stressor_op)
		table_cell(table, stress, "%s", stress > 0 ? text_rate(stress).text : "");
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD) {
		double slowdown = series_slowdown(series, point);

		table_cell(table, slowdown, "%.1f%%", 100 * slowdown);
	}
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD)
		table_cell(table, NAN, "%s",
			   point == series->points.at[0] || series_is_significant(series, point) ?
				   "" :
				   "within the noise");
	else
		table_cell(table, NAN, "%s%s", level ? "<- end of " : "", level ?: "");
}

/* Adds a table with a row for each point, and all its statistics. */
static void add_rows(table_list *tables, const char *title, const struct bench_result *bench,
		     const struct family *family)
{
	struct table *table = add_captioned(tables, title, family, 0);

	table_heading(table, "%s", "");
	if (x_headings[family->kind])
		table_heading(table, "#%s", x_headings[family->kind]);
	table_headings(table,
		       (const char *[]){ "#median", "#95% interval", "#p95", "#worst", NULL });
	if (family->series.at->points.at[0]->stressor_op)
		table_heading(table, "#stressor bandwidth");
	if (family->kind == BENCH_LADDER || family->kind == BENCH_LOAD)
		table_heading(table, "#slowdown");
	table_heading(table, "%s", "");
	vec_each(series, &family->series) {
		vec_each(point, &series->points)
			put_row(table, bench, family, series, *point);
	}
}

/*
 * Adds a pivot table of the median of each series' last point. The traits in @top select the
 * column, and the other traits the row. The traits in @left_out are not named.
 */
static void add_pivot_table(table_list *tables, const char *title, const struct family *family,
			    unsigned int top, unsigned int left_out)
{
	const unsigned int side = ALL_TRAITS & ~top;
	struct table *table = add_captioned(tables, title, family,
					    (top & (family->varying | 1U << TRAIT_OP)) | left_out);

	table_heading(table, "%s", "");
	vec_each(column, &family->series) {
		AUTO_FREE char *name = series_name(column, top & family->varying ?: top);

		if (family_is_first(family, column, top))
			table_heading(table, "#%s", name);
	}
	vec_each(row, &family->series) {
		if (!family_is_first(family, row, side))
			continue;
		put_name(table, row, family->varying & side & ~left_out);
		vec_each(column, &family->series) {
			const struct bench_record *point = NULL;

			if (!family_is_first(family, column, top))
				continue;
			vec_each(series, &family->series) {
				if (series_match(series, row, side) &&
				    series_match(series, column, top))
					point = series->points.at[series->points.count - 1];
			}
			put_median(table, point);
		}
	}
}

/* Adds a table of a stride sweep's medians for each core and pool, with a column per operation. */
static void add_strides(table_list *tables, const struct family *family)
{
	const unsigned int side = ALL_TRAITS & ~(1U << TRAIT_OP);

	vec_each(first, &family->series) {
		if (!family_is_first(family, first, side))
			continue;

		AUTO_FREE char *name = series_name(first, side & ~(1U << TRAIT_STRESS));
		struct table *table = table_add(tables, "By stride: %s", name);

		table_heading(table, "#stride");
		vec_each(series, &family->series) {
			if (series_match(series, first, side))
				table_heading(table, "#%s", series->traits[TRAIT_OP]);
		}
		for (size_t i = 0; i < first->points.count; i++) {
			put_x(table, family->kind, first->points.at[i]);
			vec_each(series, &family->series) {
				if (series_match(series, first, side))
					put_median(table, i < series->points.count ?
								  series->points.at[i] :
								  NULL);
			}
		}
	}
}

static void add_events(table_list *tables, const struct family *family)
{
	if (!family->series.at->points.at[0]->events.count)
		return;

	struct table *table = table_add(tables, "Events");

	table_heading(table, "%s", "");
	if (x_headings[family->kind])
		table_heading(table, "#%s", x_headings[family->kind]);
	table_headings(table, (const char *[]){ "#core", "event", "#count", "#per line", NULL });
	vec_each(series, &family->series) {
		vec_each(point, &series->points) {
			vec_each(event, &(*point)->events) {
				put_name(table, series, family->varying);
				if (x_headings[family->kind])
					put_x(table, family->kind, *point);
				table_cell(table, (double)event->cpu, "%" PRId64, event->cpu);
				table_cell(table, NAN, "%s", event->name);
				table_cell(table, event->count, "%s",
					   text_amount(event->count).text);
				table_cell(table, event->per_line, "%.3g", event->per_line);
			}
		}
	}
}

static void add_family(table_list *tables, const struct bench_result *bench, enum bench_kind kind)
{
	static const char *const titles[] = { [BENCH_BANDWIDTH] = "Measured",
					      [BENCH_SWEEP] = "By size",
					      [BENCH_LADDER] = "Ladder",
					      [BENCH_LOAD] = "By load" };
	CLEANUP(family_deinit) struct family family = family_of(bench, kind, MEASURE_BOTH);

	if (!family.series.count)
		return;
	if (kind == BENCH_SUSTAINABLE)
		add_strides(tables, &family);
	else
		add_rows(tables, titles[kind], bench, &family);
	if (kind == BENCH_LADDER && family.varying & (1U << TRAIT_POOL | 1U << TRAIT_STRESS_POOL))
		add_pivot_table(tables, "Pool against pool, with the most stressors", &family,
				STRESS_BUFFER, 0);
	add_events(tables, &family);
}

void membench_add_tables(table_list *tables, const struct bench_result *bench)
{
	CLEANUP(family_deinit) struct family limits = family_of_limits(bench);
	CLEANUP(family_deinit)
	struct family singles = family_of(bench, BENCH_BANDWIDTH, MEASURE_BOTH);
	bool is_portrait = strcmp(bench->experiment, bench_kind_names[BENCH_PORTRAIT]) == 0;

	if (is_portrait && bench->levels.count)
		add_levels(tables, bench);
	if (is_portrait && singles.series.count)
		add_pivot_table(tables, "Medians", &singles, 1U << TRAIT_OP, STRESS_BUFFER);
	if (is_portrait && limits.series.count)
		add_pivot_table(tables, "At the worst stride", &limits, 1U << TRAIT_OP, 0);
	if (is_portrait)
		return;

	for (int kind = BENCH_BANDWIDTH; kind <= BENCH_LOAD; kind++)
		add_family(tables, bench, kind);
	if (bench->levels.count)
		add_levels(tables, bench);
	if (limits.series.count)
		add_rows(tables, "At the worst stride", bench, &limits);
}
