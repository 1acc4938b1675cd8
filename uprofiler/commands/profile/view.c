/* A profile as text. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/cells.h"
#include "output/columns.h"

#define USUAL_ROWS 15U
#define ROWS_WHEN_NONE_MATTERS 3U
#define LARGE_IMPACT 0.05
#define MAPPING_WIDTH 22
#define OBJECT_WIDTH 56
#define LEAST_COLUMN_WIDTH 10U
#define MOST_COLUMN_WIDTH 24U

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
	if (warning_exists(&result->warnings, "few_samples"))
		return true;
	return result->pages.count && !result->pages.at[0].significant &&
	       result->pages.at[0].impact.low > LARGE_IMPACT;
}

size_t table_put_conclusion(const struct table *table)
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
	if (most < matter && !result->ranked_by)
		fprintf(table->file, ", and the top %zu hold%s 80%% of the impact", most,
			most == 1 ? "s" : "");
	fputs(".\n", table->file);
	if (!result_is_legacy(result))
		put_regions(table, total);
	return matter;
}

void table_put_groups(const struct table *table)
{
	int64_t grouped = 0, largest = 0;
	double most = 0;

	vec_each(page, &table->result->pages) {
		if (page->group_pages < 2)
			continue;
		grouped++;
		largest = MAX(largest, page->group_pages);
		most = fmax(most, page->impact.value * (double)page->group_pages);
	}
	if (grouped)
		fprintf(table->file,
			"%s were measured only in groups of up to %" PRId64
			", with at most %.1f%% for a group.\n",
			text_count(grouped, "page").text, largest, 100 * most);
}

static char *page_name(const struct page_record *page)
{
	AUTO_FREE char *mapping = text_fit(page->mapping, MAPPING_WIDTH);

	return xasprintf("%s%+" PRId64, mapping, page->offset);
}

struct shape {
	column_list columns;
	size_t name_width;
	double most_impact;
};

static void put_columns(const struct table *table, const struct shape *shape,
			const struct page_record *page)
{
	vec_each(column, &shape->columns) {
		AUTO_FREE char *name = text_fit(column->meter->name, MOST_COLUMN_WIDTH);
		size_t width = MAX(text_characters(name), LEAST_COLUMN_WIDTH);
		const struct effect_record *effect = page ? column_effect(column, page) : NULL;

		if (page)
			fprintf(table->file, "%*s%c ", (int)width, column_text(column, page).text,
				effect && effect->significant ? '*' : ' ');
		else
			fprintf(table->file, "%*s%s  ", (int)(width - text_characters(name)), "",
				name);
	}
}

static void put_page(const struct table *table, size_t index, const struct shape *shape)
{
	const struct page_record *page = &table->result->pages.at[index];
	AUTO_FREE char *name = page_name(page);
	struct label bounds = cell_percents(page->impact);

	if (result_is_legacy(table->result))
		snprintf(bounds.text, sizeof(bounds.text), "%.0f", page->cycles.value);
	fprintf(table->file, "%s%4zu %7.1f%% %16s  ",
		cell_paint(table, page->significant ? "" : DIM), index + 1,
		100 * page->impact.value, bounds.text);
	if (page->significant)
		cell_bar(table, page->impact.value / shape->most_impact);
	else if (page->group_pages > 1)
		fprintf(table->file, "1 of %-*" PRId64, BAR_CELLS - 5, page->group_pages);
	else
		fprintf(table->file, "%-*s", BAR_CELLS, "not proven");
	fputs("  ", table->file);
	put_columns(table, shape, page);
	fprintf(table->file, "%-6s  %s", region_names[page->region], name);
	if (page->object) {
		fprintf(table->file, "%*s", (int)(shape->name_width - text_characters(name) + 2),
			"");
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
		if (result->ranked_by || result->pages.at[i].significant ||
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

static void put_meters(const struct table *table)
{
	static const char *const titles[] = { "Events per call: ", "Phases: " };
	const struct result *result = table->result;

	for (int kind = METER_KINDS; kind--;) {
		vec_each(meter, &result->meters[kind]) {
			fputs(meter == result->meters[kind].at ? titles[kind] : ", ", table->file);
			cell_text(table, meter->name, OBJECT_WIDTH);
			if (!meter->seen)
				fputs(kind == METER_EVENT ? " never counted" : " never called",
				      table->file);
			else if (!isfinite(meter->baseline.value))
				fputs(" unknown", table->file);
			else if (kind == METER_EVENT)
				fprintf(table->file, " %s",
					text_amount(meter->baseline.value).text);
			else
				fprintf(table->file, " %s",
					text_duration(meter->baseline.value).text);
		}
		fputs(result->meters[kind].count ? ".\n" : "", table->file);
	}
	if (!result->ranked_by)
		return;
	fputs("Pages are ranked by ", table->file);
	cell_text(table, result->ranked_by, OBJECT_WIDTH);
	fputs(".\n", table->file);
}

void table_put_profile(const struct table *table)
{
	const struct result *result = table->result;
	size_t rows = MIN(table->style->rows ?: rows_worth_reading(result), result->pages.count);
	struct shape shape = { columns_of(result), .name_width = strlen("page") };
	size_t matter = table_put_conclusion(table);
	bool has_objects = false;

	for (size_t i = 0; i < rows; i++) {
		AUTO_FREE char *name = page_name(&result->pages.at[i]);

		shape.name_width = MAX(shape.name_width, text_characters(name));
		shape.most_impact = fmax(shape.most_impact, result->pages.at[i].impact.value);
		has_objects |= result->pages.at[i].object != NULL;
		matter -= page_weight(&result->pages.at[i]) > 0;
	}
	table_put_groups(table);
	put_meters(table);
	fprintf(table->file, "\n%4s %8s %16s  %*s  ", "#", "impact",
		result_is_legacy(result) ? "mean cycles" : "95% interval", BAR_CELLS, "");
	put_columns(table, &shape, NULL);
	fprintf(table->file, "%-6s  %-*s%s\n", "region",
		has_objects ? (int)shape.name_width + 2 : 0, "page", has_objects ? "object" : "");
	for (size_t i = 0; i < rows; i++)
		put_page(table, i, &shape);
	if (rows < result->pages.count)
		fprintf(table->file,
			"     and %zu more, of which %zu matter (--top all lists them)\n",
			result->pages.count - rows, matter);
	put_meaning(table);
	if (shape.columns.count)
		fprintf(table->file,
			"%sA phase has its part of that, and an event its change per call; * is "
			"significant.%s\n",
			cell_paint(table, DIM), cell_paint(table, PLAIN));
	vec_free(&shape.columns);
}
