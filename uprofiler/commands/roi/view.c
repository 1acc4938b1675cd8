/* The traffic of code regions as text. */
#include <inttypes.h>
#include <math.h>

#include "commands/roi/tables.h"
#include "output/cells.h"

#define NAME_WIDTH 60
#define USUAL_ROWS 20
#define USUAL_NOTES 8
#define MOST_NAMES 5

void table_put_traffic_heading(const struct table *table)
{
	const struct result *result = table->result;

	fprintf(table->file, "%sThe regions of ", cell_paint(table, BOLD));
	cell_text(table, text_basename(result->target.program), NAME_WIDTH);
	fputs(cell_paint(table, PLAIN), table->file);
	if (isfinite(result->traffic.runtime_ns))
		fprintf(table->file, ", which ran for %s",
			text_duration(result->traffic.runtime_ns).text);
	table_end_heading(table);
}

static size_t put_bound(const struct table *table, const char *bound)
{
	size_t count = 0;

	vec_each(region, &table->result->traffic.lists[BREAKDOWN_REGION]) {
		if (strcmp(region->bound ?: "", bound) != 0 || count++ >= MOST_NAMES)
			continue;
		if (count == 1)
			fprintf(table->file, "Likely bound by memory %s: ", bound);
		else
			fputs(", ", table->file);
		cell_text(table, region->name, NAME_WIDTH);
	}
	if (count > MOST_NAMES)
		fprintf(table->file, " and %zu more", count - MOST_NAMES);
	fputs(count ? ".\n" : "", table->file);
	return count;
}

void table_put_traffic_verdict(const struct table *table)
{
	const struct traffic_result *traffic = &table->result->traffic;

	if (!traffic->membench)
		return;

	size_t bound = put_bound(table, "bandwidth");

	if (!(put_bound(table, "latency") + bound))
		fputs("No region comes near the limits of memory.\n", table->file);
	fputs("That is by ", table->file);
	cell_text(table, traffic->membench, NAME_WIDTH);
	if (isfinite(traffic->memory_bytes_per_s))
		fprintf(table->file, ", in which one core reads %s",
			text_rate(traffic->memory_bytes_per_s).text);
	fputs(".\n", table->file);
}

void table_put_traffic_method(const struct table *table)
{
	const struct traffic_result *traffic = &table->result->traffic;

	fprintf(table->file,
		"%sThese are the bytes that the code asks for, which caches may serve. The stack "
		"is "
		"apart.\n",
		cell_paint(table, DIM));
	if (traffic->period > 1)
		fprintf(table->file,
			"They are estimated from one call in %" PRId64
			". The bounds cannot allow for rare large calls that it missed.\n",
			traffic->period);
	if (!traffic->membench)
		fputs("With --membench, a result of \"bbprof membench\" tells which are bound by "
		      "memory.\n",
		      table->file);
	fputs(cell_paint(table, PLAIN), table->file);
}

void table_put_traffic(const struct table *table)
{
	const struct traffic_result *traffic = &table->result->traffic;
	const traffic_list *regions = &traffic->lists[BREAKDOWN_REGION];
	CLEANUP(grid_list_deinit) grid_list grids = { 0 };
	size_t rows = table->style->rows;
	enum breakdown by = table->style->breakdown;
	bool threaded = false;

	vec_each(region, regions)
		threaded |= region->threads > 1;
	grid_add_traffic(&grids, traffic, BREAKDOWN_REGION, rows ?: USUAL_ROWS);
	if (by != BREAKDOWN_REGION || threaded)
		grid_add_traffic(&grids, traffic, by ?: BREAKDOWN_THREAD, rows ?: USUAL_ROWS);
	if (!by && regions->count && strcmp(regions->at->name, BBPROF_WHOLE_PROGRAM) == 0)
		grid_add_traffic(&grids, traffic, BREAKDOWN_FUNCTION, rows ?: USUAL_ROWS);
	grid_add_traffic_notes(&grids, traffic, rows ?: USUAL_NOTES);

	table_put_traffic_heading(table);
	vec_each(grid, &grids) {
		fprintf(table->file, "\n%s\n", grid->caption);
		grid_print(grid, table->file);
	}
	fputc('\n', table->file);
	table_put_traffic_verdict(table);
	table_put_traffic_method(table);
}
