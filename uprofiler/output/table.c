#include "output/table.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/cells.h"

#define USUAL_ROWS 15U
#define ROWS_WHEN_NONE_MATTERS 3U
#define LARGE_IMPACT 0.05
#define MAPPING_WIDTH 22
#define OBJECT_WIDTH 56

void table_put_heading(const struct table *table)
{
	const struct result *result = table->result;

	fputs(cell_paint(table, BOLD), table->file);
	cell_text(table, result->target.function, 200);
	fprintf(table->file, "%s in ", cell_paint(table, PLAIN));
	cell_text(table, result->target.program, 200);
	fprintf(table->file, ", call %" PRId64, result->target.call_first);
	if (isfinite(result->baseline_ns.value))
		fprintf(table->file, ": %s%s", text_duration(result->baseline_ns.value).text,
			result->kind == RESULT_PROFILE && !result->pool &&
					strcmp(result->mode, "keep") == 0 ?
				" with no page cached" :
				"");
	fprintf(table->file, "%s%s\n",
		result->machine.emulated ? " (emulated: not a real time)" : "",
		result->complete ? "" : " (incomplete)");
}

static void put_method(const struct table *table)
{
	const struct result *result = table->result;

	fprintf(table->file, "%s%s by the ", cell_paint(table, DIM),
		text_count(result->trials, "trial").text);
	cell_text(table, result->backend, 20);
	fputs(" back end, restarted by ", table->file);
	cell_text(table, result->restart, 20);
	if (result->kind == RESULT_RANK && isfinite(result->sweep_ns))
		fprintf(table->file, "; uncached pages are flushed every %s",
			text_duration(result->sweep_ns).text);
	fprintf(table->file, ".%s\n", cell_paint(table, PLAIN));
}

static void put_regions(const struct table *table, double total)
{
	double sums[REGION_COUNT] = { 0 };
	size_t counts[REGION_COUNT] = { 0 };

	vec_each(page, &table->result->pages) {
		sums[page->region] += page_weight(page);
		counts[page->region] += page_weight(page) > 0;
	}
	for (const char *before = "By region: ";; before = ", ") {
		int top = 0;

		for (int region = 1; region < REGION_COUNT; region++)
			top = sums[region] > sums[top] ? region : top;
		if (sums[top] <= 0)
			break;
		fprintf(table->file, "%s%s %s%.0f%% (%s)", before, region_names[top],
			sums[top] < total / 100 ? "<" : "", fmax(100 * sums[top] / total, 1),
			text_count(counts[top], "page").text);
		sums[top] = 0;
	}
	fputs(".\n", table->file);
}

/* Shares would mislead while a large impact, or any with so few samples, cannot be proven. */
static bool lacks_samples(const struct result *result)
{
	vec_each(page, &result->pages) {
		if (page->samples && page->samples < COMPARE_FEW_SAMPLES)
			return true;
	}
	return result->pages.count && !result->pages.at[0].significant &&
	       result->pages.at[0].impact.low > LARGE_IMPACT;
}

/* Returns how many pages matter. */
static size_t put_conclusion(const struct table *table)
{
	const struct result *result = table->result;
	size_t matter = 0, most = 0;
	double total = 0, sum = 0;

	vec_each(page, &result->pages) {
		matter += page_weight(page) > 0;
		total += page_weight(page);
	}
	if (lacks_samples(result)) {
		fprintf(table->file,
			"%sToo few samples to tell%s which of %s matter; --append adds more.\n",
			cell_paint(table, BOLD), cell_paint(table, PLAIN),
			text_count(result->pages.count, "page").text);
		return matter;
	}
	if (!matter) {
		fprintf(table->file, "%sNo page matters:%s none of %s has a significant impact.\n",
			cell_paint(table, BOLD), cell_paint(table, PLAIN),
			text_count(result->pages.count, "touched page").text);
		return 0;
	}
	vec_each(page, &result->pages) {
		most += sum < 0.8 * total && page_weight(page) > 0;
		sum += page_weight(page);
	}
	fprintf(table->file, "%s%zu of %s matter%s%s", cell_paint(table, BOLD), matter,
		text_count(result->pages.count, "touched page").text, matter == 1 ? "s" : "",
		cell_paint(table, PLAIN));
	if (most < matter)
		fprintf(table->file, ", and the top %zu hold%s 80%% of the impact", most,
			most == 1 ? "s" : "");
	fputs(".\n", table->file);
	put_regions(table, total);
	return matter;
}

static char *page_name(const struct page_record *page)
{
	AUTO_FREE char *mapping = text_fit(page->mapping, MAPPING_WIDTH);

	return xasprintf("%s%+" PRId64, mapping, page->offset);
}

static void put_page(const struct table *table, size_t index, size_t name_width)
{
	const struct page_record *pages = table->result->pages.at, *page = &pages[index];
	AUTO_FREE char *name = page_name(page);

	fprintf(table->file, "%s%4zu %7.1f%% %16s  ",
		cell_paint(table, page->significant ? "" : DIM), index + 1,
		100 * page->impact.value, cell_percents(page->impact).text);
	if (page->significant)
		cell_bar(table, page->impact.value / pages[0].impact.value);
	else
		fprintf(table->file, "%-*s", BAR_CELLS, "not proven");
	fprintf(table->file, "  %-6s  %s", region_names[page->region], name);
	if (page->object) {
		fprintf(table->file, "%*s", (int)(name_width - text_characters(name) + 2), "");
		cell_text(table, page->object, OBJECT_WIDTH);
		if (page->object_offset_bytes > 0)
			fprintf(table->file, "%s+%#" PRIx64,
				page->region == REGION_HEAP || page->region == REGION_ANON ? " " :
											     "",
				page->object_offset_bytes);
	}
	fprintf(table->file, "%s\n", cell_paint(table, page->significant ? "" : PLAIN));
}

static size_t rows_worth_reading(const struct result *result)
{
	size_t rows = ROWS_WHEN_NONE_MATTERS;

	for (size_t i = 0; i < MIN(result->pages.count, USUAL_ROWS); i++) {
		if (result->pages.at[i].significant ||
		    result->pages.at[i].impact.low > LARGE_IMPACT)
			rows = MAX(rows, MIN(i + 2, USUAL_ROWS));
	}
	return rows;
}

static void put_meaning(const struct table *table)
{
	const struct result *result = table->result;
	bool saved = strcmp(result->mode, "keep") == 0;

	fprintf(table->file, "\n%sImpact is the time %s when only that page %s",
		cell_paint(table, DIM), saved ? "saved" : "added",
		result->pool ? "is in " :
		saved	     ? "is cached" :
			       "loses the cache");
	cell_text(table, result->pool ?: "", 60);
	fputs(result->rest ? ", and the others in " : "", table->file);
	cell_text(table, result->rest ?: "", 60);
	fprintf(table->file, ".%s\n", cell_paint(table, PLAIN));
}

static void put_profile(const struct table *table)
{
	const struct result *result = table->result;
	size_t rows = MIN(table->style->rows ?: rows_worth_reading(result), result->pages.count);
	size_t matter = put_conclusion(table), name_width = strlen("page");
	bool has_objects = false;

	for (size_t i = 0; i < rows; i++) {
		AUTO_FREE char *name = page_name(&result->pages.at[i]);

		name_width = MAX(name_width, text_characters(name));
		has_objects |= result->pages.at[i].object != NULL;
		matter -= page_weight(&result->pages.at[i]) > 0;
	}
	fprintf(table->file, "\n%4s %8s %16s  %*s  %-6s  %-*s%s\n", "#", "impact", "95% interval",
		BAR_CELLS, "", "region", has_objects ? (int)name_width + 2 : 0, "page",
		has_objects ? "object" : "");
	for (size_t i = 0; i < rows; i++)
		put_page(table, i, name_width);
	if (rows < result->pages.count)
		fprintf(table->file,
			"     and %zu more, of which %zu matter (--top all lists them)\n",
			result->pages.count - rows, matter);
	put_meaning(table);
}

static void put_working_set(const struct table *table, double best_ns)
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
			first->runtime_ns.value / best_ns);
}

static void put_rank(const struct table *table)
{
	const struct result *result = table->result;
	double best_ns = result_cached_ns(result), worst_ns = 0;

	vec_each(point, &result->points)
		worst_ns = fmax(worst_ns, point->runtime_ns.value);
	put_working_set(table, best_ns);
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

void table_print(const struct result *result, const struct table_style *style, FILE *file)
{
	struct table table = { result, style, file };

	table_put_heading(&table);
	if (result->kind == RESULT_PROFILE)
		put_profile(&table);
	else if (result->kind == RESULT_RANK)
		put_rank(&table);
	else
		table_put_scenarios(&table);
	put_method(&table);
}

void table_print_conclusion(const struct result *result, FILE *file)
{
	struct table table = { result, &(struct table_style){ 0 }, file };
	CLEANUP(totals_deinit) total_list objects = totals_of(result, BY_OBJECT, false);

	if (result->kind == RESULT_PROFILE) {
		put_conclusion(&table);
		table_put_leader(&table, &objects);
	} else if (result->kind == RESULT_RANK) {
		put_working_set(&table, result_cached_ns(result));
	} else if (result->summary) {
		cell_text(&table, result->summary, 2000);
		fputc('\n', file);
	}
	table_put_heading(&table);
}
