/* The tables of a profile's objects or regions, and of the changes between two profiles. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/cells.h"

#define USUAL_ROWS 15U
#define NAME_WIDTH 60

void table_put_leader(const struct table *table, const total_list *totals)
{
	if (!totals->count || totals->at->share <= 0)
		return;
	fputs(cell_paint(table, BOLD), table->file);
	cell_text(table, totals->at->name, 200);
	fprintf(table->file, "%s: %.0f%% of the impact in %s.\n", cell_paint(table, PLAIN),
		100 * totals->at->share, text_count(totals->at->significant_pages, "page").text);
}

void table_print_totals(const struct result *profile, enum grouping grouping,
			const struct table_style *style, FILE *file)
{
	CLEANUP(totals_deinit) total_list totals = totals_of(profile, grouping, false);
	struct table table = { profile, style, file };
	size_t rows = MIN(style->rows ?: USUAL_ROWS, totals.count);

	table_put_heading(&table);
	table_put_leader(&table, &totals);
	if (!totals.count || totals.at->share <= 0)
		fputs("No page matters, so no object or region has a share.\n", file);
	fprintf(file, "\n%6s  %*s %7s %7s %9s %20s  %-6s  %s\n", "share", BAR_CELLS, "", "pages",
		"matter", "impact", "95% interval", "region",
		grouping == BY_REGION ? "" : "object");
	for (const struct total *total = totals.at; rows && total < totals.at + rows; total++) {
		fprintf(file, "%5.1f%%  ", 100 * total->share);
		cell_bar(&table, total->share);
		fprintf(file, " %7" PRId64 " %7" PRId64 " %8.1f%% %20s  %-6s  ", total->pages,
			total->significant_pages, 100 * total->impact.value,
			cell_percents(total->impact).text, region_names[total->region]);
		cell_text(&table, grouping == BY_REGION ? "" : total->name, NAME_WIDTH);
		fputc('\n', file);
	}
	if (rows < totals.count)
		fprintf(file, "  and %zu more (--top all lists them)\n", totals.count - rows);
	fprintf(file,
		"\n%sShares count the pages that matter. An impact is the sum over single "
		"pages.%s\n",
		cell_paint(&table, DIM), cell_paint(&table, PLAIN));
}

static void put_service(struct service service, const char *server, const char *served, FILE *file)
{
	if (isfinite(service.share))
		fprintf(file,
			"For the %s call, the %s ranking's top %s bring%s %.0f%% of what its own "
			"would.\n",
			served, server, text_count(service.pages, "page").text,
			service.pages == 1 ? "s" : "", 100 * service.share);
	else
		fprintf(file, "No page matters to the %s call.\n", served);
}

static struct label side(double impact, int64_t pages)
{
	struct label label = { "untouched" };

	if (pages)
		snprintf(label.text, sizeof(label.text), "%.1f%%", 100 * impact);
	return label;
}

void table_print_diff(const struct result profiles[2], const struct diff *diff,
		      const struct table_style *style, FILE *file)
{
	struct table table = { profiles, style, file };
	size_t changed = 0;

	for (; table.result < profiles + 2; table.result++) {
		fputs(table.result == profiles ? "First:  " : "Second: ", file);
		table_put_heading(&table);
	}
	vec_each(change, &diff->changes)
		changed += change->significant;
	fprintf(file, "%s%zu of %s changed%s", cell_paint(&table, BOLD), changed,
		text_count(diff->changes.count, grouping_names[diff->grouping]).text,
		cell_paint(&table, PLAIN));
	if (isfinite(diff->correlation))
		fprintf(file, ", and the pages' impacts correlate at r = %.2f", diff->correlation);
	fputs(".\n", file);
	put_service(diff->first_for_second, "first", "second", file);
	put_service(diff->second_for_first, "second", "first", file);

	size_t rows = MIN(style->rows ?: MIN(changed + 3, USUAL_ROWS), diff->changes.count);

	fprintf(file, "\n%10s %10s %11s %20s    %-6s  %s\n", "first", "second", "difference",
		"95% interval", "region", grouping_names[diff->grouping]);
	for (const struct change *change = diff->changes.at;
	     rows && change < diff->changes.at + rows; change++) {
		fprintf(file, "%10s %10s %+11.1f %20s %c  %-6s  ",
			side(change->first, change->first_pages).text,
			side(change->second, change->second_pages).text,
			100 * change->difference.value, cell_percents(change->difference).text,
			change->significant ? '*' : ' ', region_names[change->region]);
		cell_text(&table, change->name, NAME_WIDTH);
		fputc('\n', file);
	}
	fprintf(file, "\n%sEach impact is a share of its own call's time; * is significant.%s\n",
		cell_paint(&table, DIM), cell_paint(&table, PLAIN));
}
