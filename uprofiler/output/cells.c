#include "output/cells.h"

#include <math.h>
#include <sys/param.h>

const char *cell_paint(const struct table *table, const char *code)
{
	return table->style->color ? code : "";
}

void cell_text(const struct table *table, const char *text, size_t limit)
{
	AUTO_FREE char *fitted = text_fit(text, limit);

	fputs(fitted, table->file);
}

void cell_bar(const struct table *table, double share)
{
	static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	long filled = lround(fmin(fmax(share, 0), 1) * BAR_CELLS * 8);

	for (int cell = 0; cell < BAR_CELLS; cell++, filled -= 8) {
		long part = MAX(MIN(filled, 8), 0);

		fputs(table->style->unicode ? eighths[part] : part >= 4 ? "#" : " ", table->file);
	}
}

struct label cell_percents(struct estimate estimate)
{
	struct label label = { "" };

	if (isfinite(estimate.low) && isfinite(estimate.high))
		snprintf(label.text, sizeof(label.text), "%.1f to %.1f", 100 * estimate.low,
			 100 * estimate.high);
	return label;
}

struct label cell_times(struct estimate ns)
{
	struct label label = { "" };

	if (isfinite(ns.low) && isfinite(ns.high))
		snprintf(label.text, sizeof(label.text), "%.16s to %.16s",
			 text_duration(fmax(ns.low, 0)).text, text_duration(ns.high).text);
	return label;
}

void table_end_heading(const struct table *table)
{
	fprintf(table->file, "%s%s\n",
		table->result->machine.emulated ? " (emulated: not real figures)" : "",
		table->result->complete ? "" : " (incomplete)");
}
