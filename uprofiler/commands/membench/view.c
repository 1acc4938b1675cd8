/* A memory benchmark as text. */
#include <inttypes.h>
#include <math.h>

#include "commands/membench/series.h"
#include "commands/membench/tables.h"
#include "output/cells.h"

#define NAME_WIDTH 100

void table_put_bench_heading(const struct table *table)
{
	const struct result *result = table->result;

	fputs(cell_paint(table, BOLD), table->file);
	fputs("membench ", table->file);
	cell_text(table, result->bench.experiment, 20);
	fprintf(table->file, "%s on ", cell_paint(table, PLAIN));
	cell_text(table, result->machine.cpu, NAME_WIDTH);
	table_end_heading(table);
}

static void put_budgets(const struct table *table, const struct bench_record *limit)
{
	const struct bench_result *bench = &table->result->bench;
	const struct bench_record *read = bench_find_limit(bench, limit->pool, "read");
	const struct bench_record *write = bench_find_limit(bench, limit->pool, "write");

	if (limit != (read ?: write) || !table->result->complete)
		return;
	fprintf(table->file, "%sSustainable in ", cell_paint(table, BOLD));
	cell_text(table, limit->pool, NAME_WIDTH);
	fprintf(table->file, ":%s ", cell_paint(table, PLAIN));
	if (read)
		fprintf(table->file, "%s of reads%s", text_rate(read->bandwidth.median.value).text,
			write ? " or " : "");
	if (write)
		fprintf(table->file, "%s of writes", text_rate(write->bandwidth.median.value).text);
	fprintf(table->file, ", for %s%s.\n", text_count(limit->cores, "core").text,
		limit->cores > 1 ? " together" : "");
}

void table_put_bench_budgets(const struct table *table)
{
	vec_each(limit, &table->result->bench.limits)
		put_budgets(table, limit);
}

static const char *page_words(const struct bench_result *bench)
{
	double least = 1, most = 0;

	vec_each(point, &bench->points) {
		least = fmin(least, point->huge_share);
		most = fmax(most, point->huge_share);
	}
	if (least > most)
		return "";
	return least == 1 ? "; huge pages" : most > 0 ? "; huge pages in part" : "; small pages";
}

void table_put_bench_method(const struct table *table)
{
	const struct bench_result *bench = &table->result->bench;
	bool doubled = false;

	vec_each(point, &bench->points)
		doubled |= text_starts_with(point->op, "modify") ||
			   text_starts_with(point->op, "copy");
	fprintf(table->file, "%sBy the ", cell_paint(table, DIM));
	cell_text(table, bench->engine, 20);
	fputs(" engine with ", table->file);
	cell_text(table, bench->vectors, 20);
	if (isfinite(bench->slice_ns))
		fprintf(table->file, ", in slices of %s", text_duration(bench->slice_ns).text);
	fprintf(table->file, "%s.%s%s\n", page_words(bench),
		doubled ? "\nModify and copy count the bytes that they load and those that they "
			  "store." :
			  "",
		cell_paint(table, PLAIN));
}

void table_put_bench(const struct table *table)
{
	CLEANUP(grid_list_deinit) grid_list grids = grids_of_bench(&table->result->bench);

	table_put_bench_heading(table);
	vec_each(grid, &grids) {
		fputc('\n', table->file);
		cell_text(table, grid->caption, (size_t)3 * NAME_WIDTH);
		fputc('\n', table->file);
		grid_print(grid, table->file);
	}
	fputc('\n', table->file);
	table_put_bench_budgets(table);
	table_put_bench_method(table);
}
