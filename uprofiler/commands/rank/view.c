/* The table of a ranking curve. */
#include <inttypes.h>
#include <math.h>

#include "output/cells.h"

void table_put_working_set(const struct table *table)
{
	const struct result *result = table->result;
	const struct point_record *first = result->points.at;

	if (!result->working_set_pages &&
	    (!result->complete || (first->samples && first->samples < COMPARE_FEW_SAMPLES))) {
		fprintf(table->file, "%sToo few samples to tell%s the working set.\n",
			cell_paint(table, BOLD), cell_paint(table, PLAIN));
		return;
	}
	if (!result->working_set_pages) {
		fprintf(table->file,
			"%sNo working set:%s caching these pages brings no clear gain.\n",
			cell_paint(table, BOLD), cell_paint(table, PLAIN));
		return;
	}
	fprintf(table->file,
		"%sWorking set: %s%s (%.0f KiB) of %" PRId64 "%s bring%s 95%% of the gain.\n",
		cell_paint(table, BOLD), text_count(result->working_set_pages, "page").text,
		cell_paint(table, PLAIN),
		(double)result->working_set_pages * (double)result->machine.page_bytes / 1024,
		first[result->points.count - 1].pages,
		result->reversed ? ", least important first," : "",
		result->working_set_pages == 1 ? "s" : "");
	if (result->working_set_low_pages < result->working_set_high_pages)
		fprintf(table->file, "Within the noise, it is %" PRId64 " to %" PRId64 " pages.\n",
			result->working_set_low_pages, result->working_set_high_pages);
	if (!first->pages)
		fprintf(table->file, "With no page cached, the call takes %.2f times as long.\n",
			first->runtime_ns.value / result_cached_ns(result));
}

void table_put_rank(const struct table *table)
{
	const struct result *result = table->result;
	double best_ns = result_cached_ns(result), worst_ns = 0;

	vec_each(point, &result->points)
		worst_ns = fmax(worst_ns, point->runtime_ns.value);
	table_put_working_set(table);
	fprintf(table->file, "\n%12s %10s %9s %16s\n", "pages cached", "runtime", "slowdown",
		"95% interval");
	vec_each(point, &result->points) {
		struct estimate slowdown = { point->runtime_ns.value / best_ns - 1,
					     point->runtime_ns.low / best_ns - 1,
					     point->runtime_ns.high / best_ns - 1 };
		bool enough = point->pages && point->pages == result->working_set_pages;

		fprintf(table->file, "%12" PRId64 " %10s %8.1f%% %16s  ", point->pages,
			text_duration(point->runtime_ns.value).text, 100 * slowdown.value,
			cell_percents(slowdown).text);
		cell_bar(table, point->runtime_ns.value / worst_ns);
		fputs(enough ? "  <- working set\n" : "\n", table->file);
	}
	fputc('\n', table->file);
}
