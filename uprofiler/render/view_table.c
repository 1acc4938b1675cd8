#include "render/view_table.h"

#include <inttypes.h>
#include <math.h>

#include "render/number_format.h"

struct table *table_add(table_list *tables, const char *format, ...)
{
	vec_push(tables, .caption = XASPRINTF_ARGS(format));
	return &tables->at[tables->count - 1];
}

void table_list_deinit(table_list *tables)
{
	vec_each(table, tables) {
		free(table->caption);
		free(table->omitted_note);
		vec_each(heading, &table->headings)
			free(*heading);
		vec_free(&table->headings);
		vec_each(cell, &table->cells)
			free(cell->text);
		vec_free(&table->cells);
	}
	vec_free(tables);
}

void table_heading(struct table *table, const char *format, ...)
{
	vec_push(&table->headings, XASPRINTF_ARGS(format));
}

void table_headings(struct table *table, const char *const *headings)
{
	for (; *headings; headings++)
		vec_push(&table->headings, xstrdup(*headings));
}

void table_cell(struct table *table, double value, const char *format, ...)
{
	vec_push(&table->cells, XASPRINTF_ARGS(format), .value = value);
}

void table_name(struct table *table, const char *name, size_t max_width)
{
	vec_push(&table->cells, xstrdup(name ?: ""), NAN, .max_width = max_width);
}

void table_count(struct table *table, int64_t count)
{
	table_cell(table, (double)count, "%" PRId64, count);
}

void table_value(struct table *table, double value, struct label (*format)(double))
{
	table_cell(table, value, "%s", isfinite(value) ? format(value).text : "");
}

void table_percent(struct table *table, double share, bool with_sign)
{
	table_cell(table, share, "%s", format_percent(share, with_sign).text);
}

void table_bar(struct table *table, double share)
{
	vec_push(&table->cells, xstrdup(""), fmin(fmax(share, 0), 1), .is_bar = true);
}

void table_percent_estimate(struct table *table, struct estimate share, bool with_sign)
{
	table_percent(table, share.value, with_sign);
	table_cell(table, share.low, "%s", format_percent_bounds(share).text);
}

void table_time_estimate(struct table *table, struct estimate ns)
{
	table_value(table, ns.value, text_duration);
	if (isfinite(ns.low) && isfinite(ns.high))
		table_cell(table, ns.low, "%s to %s", text_duration(fmax(ns.low, 0)).text,
			   text_duration(ns.high).text);
	else
		table_name(table, "", 0);
}

void table_dim_row(struct table *table)
{
	for (size_t i = table->cells.count - table->headings.count; i < table->cells.count; i++)
		table->cells.at[i].dim = true;
}

size_t table_rows(const struct table *table)
{
	return table->cells.count / table->headings.count;
}
