/* A table of a view. Its texts are raw, and each renderer escapes them. */
#pragma once

#include "stats/compare.h"
#include "util/text.h"
#include "util/vec.h"

struct table_cell {
	char *text;
	double value; /* by which the report sorts it, or NAN for words */
	size_t max_width; /* on a terminal, or 0 for the default */
	bool is_bar; /* whose length is its value, from 0 to 1 */
	bool dim;
};

struct table {
	char *caption;
	bool caption_is_needed; /* even where this is the only table */
	VEC(char *) headings; /* one that starts with # is that of a numeric column */
	VEC(struct table_cell) cells; /* row after row */
	size_t total_rows; /* if there are more than it holds */
	char *omitted_note; /* about the rows that it does not hold, or NULL */
};

typedef VEC(struct table) table_list;

/* The pointer is valid until the next table is added. */
NEVER_NULL struct table *table_add(table_list *tables, const char *format, ...) PRINTF_LIKE(2);
void table_list_deinit(table_list *tables);

void table_heading(struct table *table, const char *format, ...) PRINTF_LIKE(2);
/* Adds headings up to the first NULL. */
void table_headings(struct table *table, const char *const *headings);
#define TABLE_HEADINGS(table, ...) table_headings(table, (const char *const[]){ __VA_ARGS__, NULL })

/* Each of these adds one cell. One for a number is empty if that is NAN. */
void table_cell(struct table *table, double value, const char *format, ...) PRINTF_LIKE(3);
void table_name(struct table *table, const char *name, size_t max_width);
void table_count(struct table *table, int64_t count);
void table_value(struct table *table, double value, struct label (*format)(double));
void table_percent(struct table *table, double share, bool with_sign);
void table_bar(struct table *table, double share);
/* These add two cells: the value, and its bounds. */
void table_percent_estimate(struct table *table, struct estimate share, bool with_sign);
void table_time_estimate(struct table *table, struct estimate ns);
/* Marks the last whole row as not significant. */
void table_dim_row(struct table *table);

size_t table_rows(const struct table *table);
