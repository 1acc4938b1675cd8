#include "output/table.h"

#include <math.h>

#include "output/cells.h"
#include "result/form.h"

void table_put_heading(const struct table *table)
{
	const struct result *result = table->result;

	fputs(cell_paint(table, BOLD), table->file);
	cell_text(table, result->target.function, 200);
	fprintf(table->file, "%s in ", cell_paint(table, PLAIN));
	cell_text(table, result->target.program, 200);
	fprintf(table->file, ", call%s %s", result_more_calls(result) ? "s" : "",
		result_calls(result).text);
	if (isfinite(result->baseline_ns.value))
		fprintf(table->file, ": %s%s%s", text_duration(result->baseline_ns.value).text,
			result_more_calls(result) ? " on average" : "",
			result->kind == RESULT_PROFILE && !result->pool &&
					strcmp(result->mode, "keep") == 0 ?
				" with no page cached" :
				"");
	table_end_heading(table);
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

void table_print(const struct result *result, const struct table_style *style, FILE *file)
{
	struct table table = { result, style, file };

	if (form_of(result)) {
		table_put_view(&table);
		return;
	}
	if (result->kind == RESULT_MEMBENCH) {
		table_put_bench(&table);
		return;
	}
	if (result->kind == RESULT_ROI) {
		table_put_traffic(&table);
		return;
	}
	table_put_heading(&table);
	if (result->kind == RESULT_PROFILE)
		table_put_profile(&table);
	else if (result->kind == RESULT_RANK)
		table_put_rank(&table);
	else
		table_put_scenarios(&table);
	put_method(&table);
}

void table_print_conclusion(const struct result *result, FILE *file)
{
	struct table table = { result, &(struct table_style){ 0 }, file };
	CLEANUP(totals_deinit) total_list objects = totals_of(result, BY_OBJECT, false);

	if (form_of(result)) {
		table_put_view_sentences(&table);
		return;
	}
	if (result->kind == RESULT_MEMBENCH) {
		table_put_bench_budgets(&table);
		table_put_bench_heading(&table);
		table_put_bench_method(&table);
		return;
	}
	if (result->kind == RESULT_ROI) {
		table_put_traffic_verdict(&table);
		table_put_traffic_heading(&table);
		table_put_traffic_method(&table);
		return;
	}
	if (result->kind == RESULT_PROFILE) {
		table_put_conclusion(&table);
		table_put_leader(&table, &objects);
		table_put_groups(&table);
	} else if (result->kind == RESULT_RANK) {
		table_put_working_set(&table);
	} else if (result->summary) {
		cell_text(&table, result->summary, 2000);
		fputc('\n', file);
	}
	table_put_heading(&table);
}
