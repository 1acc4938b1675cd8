/* The table of --list-calls. */
#include <inttypes.h>
#include <sys/param.h>

#include "output/cells.h"
#include "stats/summary.h"

void table_print_calls(const char *function, const call_record_list *calls,
		       const struct table_style *style, FILE *file)
{
	struct table table = { NULL, style, file };
	AUTO_FREE double *sorted = xcalloc(calls->count, sizeof(*sorted));
	size_t rows = MIN(style->rows ?: SIZE_MAX, calls->count);
	const struct call_record *longest = calls->at;

	vec_each(call, calls) {
		sorted[call - calls->at] = call->runtime_ns;
		longest = call->runtime_ns > longest->runtime_ns ? call : longest;
	}

	double median_ns = summary_median(sorted, calls->count),
	       least_ns = sorted[calls->count - rows];
	size_t ties = 0;

	for (size_t i = calls->count - rows; i < calls->count; i++)
		ties += sorted[i] == least_ns;
	fprintf(file, "%8s %10s\n", "call", "runtime");
	vec_each(call, calls) {
		if (call->runtime_ns < least_ns || (call->runtime_ns == least_ns && !ties))
			continue;
		ties -= call->runtime_ns == least_ns;
		fprintf(file, "%8" PRId64 " %10s  ", call->call,
			text_duration(call->runtime_ns).text);
		cell_bar(&table, call->runtime_ns / longest->runtime_ns);
		fputc('\n', file);
	}
	fprintf(file, "\n%s%s of ", cell_paint(&table, BOLD),
		text_count(calls->count, "call").text);
	cell_text(&table, function, 200);
	fprintf(file, ":%s the median took %s, and the longest, call %" PRId64 ", %s.\n",
		cell_paint(&table, PLAIN), text_duration(median_ns).text, longest->call,
		text_duration(longest->runtime_ns).text);
}
