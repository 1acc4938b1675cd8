/* What the tables of all kinds of result are made of. */
#pragma once

#include "output/table.h"
#include "util/text.h"

#define BAR_CELLS 12

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"

struct table {
	const struct result *result;
	const struct table_style *style;
	FILE *file;
};

/* @code, or nothing if the table has no colors. */
const char *cell_paint(const struct table *table, const char *code);
void cell_text(const struct table *table, const char *text, size_t limit);
void cell_bar(const struct table *table, double share);
/* The bounds in percent, or nothing. */
struct label cell_percents(struct estimate estimate);
struct label cell_times(struct estimate ns);

/* Ends a heading's line, with whether the result is emulated or incomplete. */
void table_end_heading(const struct table *table);
void table_put_heading(const struct table *table);
void table_put_profile(const struct table *table);
/* Of a profile. Returns how many pages matter. */
size_t table_put_conclusion(const struct table *table);
void table_put_groups(const struct table *table);
/* The first of @totals, if it matters. */
void table_put_leader(const struct table *table, const total_list *totals);
void table_put_scenarios(const struct table *table);
void table_put_working_set(const struct table *table);
void table_put_rank(const struct table *table);
void table_put_bench(const struct table *table);
void table_put_bench_heading(const struct table *table);
void table_put_bench_budgets(const struct table *table);
void table_put_bench_method(const struct table *table);
void table_put_traffic(const struct table *table);
void table_put_traffic_heading(const struct table *table);
void table_put_traffic_verdict(const struct table *table);
void table_put_traffic_method(const struct table *table);
void table_put_view(const struct table *table);
void table_put_view_sentences(const struct table *table);
