/* The table of a what-if experiment. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/cells.h"

#define LINE_WIDTH 96
#define NAME_WIDTH 90

static void put_wrapped(const struct table *table, const char *text)
{
	AUTO_FREE char *words = text_fit(text, 2000);
	size_t column = 0;

	for (char *rest = words, *word; (word = strsep(&rest, " "));) {
		size_t width = text_characters(word);
		bool fits = column + 1 + width <= LINE_WIDTH;

		fprintf(table->file, "%s%s", !column ? "" : fits ? " " : "\n", word);
		column = column && fits ? column + 1 + width : width;
	}
	fputc('\n', table->file);
}

static char *placement_name(const struct scenario_record *point)
{
	AUTO_FREE char *name = scenario_name(point);

	return text_fit(name, NAME_WIDTH);
}

static void put_point(const struct table *table, const struct scenario_record *point, size_t width)
{
	AUTO_FREE char *name = placement_name(point);

	fprintf(table->file, "%s%*s  %9s %8s %18s %8s %18s", name,
		(int)(width - text_characters(name)), "",
		point->interfered ? text_size((double)point->stressor_bytes).text : "none",
		text_duration(point->runtime_ns.value).text, cell_times(point->runtime_ns).text,
		text_duration(point->max_ns.value).text, cell_times(point->max_ns).text);
	if (isfinite(point->change.value))
		fprintf(table->file, " %s%+7.1f%%%s%s",
			cell_paint(table, point->significant ? "" : DIM), 100 * point->change.value,
			point->significant ? " *" : "",
			cell_paint(table, point->significant ? "" : PLAIN));
	if (point->unmoved_pages)
		fprintf(table->file, "  (%" PRId64 " unmoved)", point->unmoved_pages);
	fputc('\n', table->file);
}

void table_put_scenarios(const struct table *table)
{
	const struct result *result = table->result;
	size_t width = strlen("placement");

	if (result->summary)
		put_wrapped(table, result->summary);
	vec_each(point, &result->scenarios) {
		AUTO_FREE char *name = placement_name(point);

		width = MAX(width, text_characters(name));
	}
	fprintf(table->file, "\n%-*s  %9s %8s %18s %8s %18s %8s\n", (int)width, "placement",
		"stressors", "mean", "95% interval", "worst", "95% interval", "change");
	for (int interfered = 0; interfered <= 1; interfered++) {
		vec_each(point, &result->scenarios) {
			if (point->interfered == interfered)
				put_point(table, point, width);
		}
	}
	fprintf(table->file,
		"\n%sA placement is compared with none beside the same stressors, and the "
		"stressors with solo.\n* marks a significant change.%s\n",
		cell_paint(table, DIM), cell_paint(table, PLAIN));
}
