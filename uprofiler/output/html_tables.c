/* A report's tables. A cell with a number carries its value, by which the page sorts. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "commands/membench/tables.h"
#include "commands/roi/tables.h"
#include "output/cells.h"
#include "output/columns.h"
#include "render/html.h"
#include "render/view.h"

#define MOST_ROWS 1000U
#define MOST_BLOCKS 100U

/* A heading that starts with # is that of a number. */
static void begin(FILE *file, const char *const *headings)
{
	fputs("<div class=\"scroll\"><table><thead><tr>", file);
	for (; *headings; headings++) {
		bool number = **headings == '#';

		fprintf(file, "<th%s><button>", number ? " class=\"n\"" : "");
		html_text(file, *headings + number);
		fputs("</button></th>", file);
	}
	fputs("</tr></thead><tbody>\n", file);
}

static void end(FILE *file, size_t rows)
{
	fputs("</tbody></table></div>\n", file);
	if (rows > MOST_ROWS)
		fprintf(file,
			"<p class=\"note\">These are the first %u of %zu. The result file has them "
			"all.</p>\n",
			MOST_ROWS, rows);
}

static void put_text(FILE *file, const char *text)
{
	fputs("<td>", file);
	html_text(file, text ?: "");
	fputs("</td>", file);
}

static void put_value(FILE *file, double value, const char *shown)
{
	fprintf(file, "<td class=\"n\" data-value=\"%.9g\">", isfinite(value) ? value : 0);
	html_text(file, isfinite(value) ? shown : "");
	fputs("</td>", file);
}

static void put_count(FILE *file, int64_t count)
{
	AUTO_FREE char *shown = xasprintf("%" PRId64, count);

	put_value(file, (double)count, shown);
}

static void put_percent(FILE *file, double share)
{
	AUTO_FREE char *shown = xasprintf("%.1f%%", 100 * share);

	put_value(file, share, shown);
}

static void put_estimate(FILE *file, struct estimate share)
{
	put_percent(file, share.value);
	put_value(file, share.low, cell_percents(share).text);
}

static void put_time(FILE *file, struct estimate ns)
{
	put_value(file, ns.value, text_duration(ns.value).text);
	put_value(file, ns.low, cell_times(ns).text);
}

void html_objects(FILE *file, const struct result *profile)
{
	CLEANUP(totals_deinit) total_list totals = totals_of(profile, BY_OBJECT, false);

	begin(file, (const char *[]){ "Object", "Region", "#Share", "#Pages", "#That matter",
				      "#Impact", "#95% interval", NULL });
	for (size_t i = 0; i < MIN(totals.count, MOST_ROWS); i++) {
		const struct total *total = &totals.at[i];

		fputs(total->significant_pages ? "<tr>" : "<tr class=\"dim\">", file);
		put_text(file, total->name);
		put_text(file, region_names[total->region]);
		put_percent(file, total->share);
		put_count(file, total->pages);
		put_count(file, total->significant_pages);
		put_estimate(file, total->impact);
		fputs("</tr>\n", file);
	}
	end(file, totals.count);
}

void html_pages(FILE *file, const struct result *profile)
{
	static const char *const usual[] = { "#Rank",  "Region",  "Mapping",	   "#Page",
					     "Object", "#Impact", "#95% interval", "Matters" };
	column_list columns AUTO_VEC = columns_of(profile);
	AUTO_FREE char **headings =
		xcalloc(ARRAY_SIZE(usual) + columns.count + 1, sizeof(*headings));
	char **own = mempcpy(headings, usual, sizeof(usual));

	for (size_t i = 0; i < columns.count; i++)
		own[i] = xasprintf("#%s", columns.at[i].meter->name);
	begin(file, (const char *const *)headings);
	for (size_t i = 0; i < columns.count; i++)
		free(own[i]);
	for (size_t i = 0; i < MIN(profile->pages.count, MOST_ROWS); i++) {
		const struct page_record *page = &profile->pages.at[i];

		fputs(page->significant ? "<tr>" : "<tr class=\"dim\">", file);
		put_count(file, (int64_t)i + 1);
		put_text(file, region_names[page->region]);
		put_text(file, page->mapping);
		put_count(file, page->offset);
		put_text(file, page->object);
		put_estimate(file, page->impact);
		put_text(file, page->significant     ? "yes" :
			       page->group_pages > 1 ? "in a group" :
						       "not proven");
		vec_each(column, &columns) {
			const struct effect_record *effect = column_effect(column, page);

			put_value(file, effect ? effect->change.value : NAN,
				  column_text(column, page).text);
		}
		fputs("</tr>\n", file);
	}
	end(file, profile->pages.count);
}

void html_points(FILE *file, const struct result *rank)
{
	begin(file,
	      (const char *[]){ "#Pages cached", "#Runtime", "#95% interval", "#Slowdown", NULL });
	for (size_t i = 0; i < MIN(rank->points.count, MOST_ROWS); i++) {
		const struct point_record *point = &rank->points.at[i];

		fputs("<tr>", file);
		put_count(file, point->pages);
		put_time(file, point->runtime_ns);
		put_percent(file, point->runtime_ns.value / result_cached_ns(rank) - 1);
		fputs("</tr>\n", file);
	}
	end(file, rank->points.count);
}

void html_scenarios(FILE *file, const struct result *result)
{
	begin(file, (const char *[]){ "Placement", "#Stressors", "#Mean", "#95% interval", "#Worst",
				      "#95% interval", "#Change", "#Unmoved", NULL });
	for (size_t i = 0; i < MIN(result->scenarios.count, MOST_ROWS); i++) {
		const struct scenario_record *point = &result->scenarios.at[i];
		AUTO_FREE char *name = scenario_name(point);

		fputs("<tr>", file);
		put_text(file, name);
		put_value(file, (double)point->stressor_bytes,
			  point->interfered ? text_size((double)point->stressor_bytes).text :
					      "none");
		put_time(file, point->runtime_ns);
		put_time(file, point->max_ns);
		put_percent(file, point->change.value);
		put_count(file, point->unmoved_pages);
		fputs("</tr>\n", file);
	}
	end(file, result->scenarios.count);
}

static void put_grid(FILE *file, const struct grid *grid)
{
	size_t columns = grid->headings.count;
	AUTO_FREE const char **headings = xcalloc(columns + 1, sizeof(*headings));

	fputs("<h3>", file);
	html_text(file, grid->caption);
	fputs("</h3>\n", file);
	begin(file, memcpy(headings, grid->headings.at, columns * sizeof(*headings)));
	for (size_t i = 0; i < MIN(grid->cells.count, MOST_ROWS * columns); i++) {
		const struct grid_cell *cell = &grid->cells.at[i];

		fputs(i % columns ? "" : "<tr>", file);
		if (isfinite(cell->value))
			put_value(file, cell->value, cell->text);
		else
			put_text(file, cell->text);
		fputs((i + 1) % columns ? "" : "</tr>\n", file);
	}
	end(file, grid->cells.count / columns);
}

void html_bench(FILE *file, const struct result *result)
{
	CLEANUP(grid_list_deinit) grid_list grids = grids_of_bench(&result->bench);

	vec_each(grid, &grids)
		put_grid(file, grid);
}

void html_traffic(FILE *file, const struct result *result)
{
	CLEANUP(grid_list_deinit) grid_list grids = { 0 };

	for (int by = 0; by < BREAKDOWNS; by++)
		grid_add_traffic(&grids, &result->traffic, by,
				 by == BREAKDOWN_BLOCK ? MOST_BLOCKS : MOST_ROWS);
	grid_add_traffic_notes(&grids, &result->traffic, MOST_ROWS);
	vec_each(grid, &grids)
		put_grid(file, grid);
}

void html_view(FILE *file, const struct result *result)
{
	CLEANUP(view_deinit) struct view view = view_of(result);

	vec_each(grid, &view.grids)
		put_grid(file, grid);
}
