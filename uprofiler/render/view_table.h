/* Builds the tables of a view. Their strings are not escaped; each renderer does that. */
#pragma once

#include "stats/compare.h"
#include "util/text.h"
#include "util/vec.h"

struct table_cell {
	char *text;
	double value; /* sort key in the HTML report, or NAN for text */
	size_t max_width; /* width limit in text output, or 0 for the default */
	bool is_bar; /* drawn as a bar, whose length is the value from 0 to 1 */
	bool dim;
};

struct table {
	char *caption;
	bool caption_is_needed; /* print the caption even if this is the only table */
	VEC(char *) headings; /* a leading # marks a numeric column */
	VEC(struct table_cell) cells; /* row after row */
	size_t total_rows; /* number of rows before --top cut the table, or 0 */
	char *omitted_note; /* text that follows "and N more", or NULL */
};

typedef VEC(struct table) table_list;

/* Appends a table with a caption. The returned pointer is valid until the next table is added. */
NEVER_NULL struct table *table_add(table_list *tables, const char *format, ...) PRINTF_LIKE(2);
void table_list_deinit(table_list *tables);

void table_heading(struct table *table, const char *format, ...) PRINTF_LIKE(2);
/* Adds headings up to the first NULL. */
void table_headings(struct table *table, const char *const *headings);
#define TABLE_HEADINGS(table, ...) table_headings(table, (const char *const[]){ __VA_ARGS__, NULL })

/* Each of these appends one cell. table_value() and table_percent() leave it empty for NAN. */
void table_cell(struct table *table, double value, const char *format, ...) PRINTF_LIKE(3);
void table_name(struct table *table, const char *name, size_t max_width);
void table_count(struct table *table, int64_t count);
void table_value(struct table *table, double value, struct label (*format)(double));
void table_percent(struct table *table, double share, bool with_sign);
void table_bar(struct table *table, double share);
/* These add two cells: the value, and its bounds. */
void table_percent_estimate(struct table *table, struct estimate share, bool with_sign);
void table_time_estimate(struct table *table, struct estimate ns);
/* Dims the row that was just completed, to mark it as not significant. */
void table_dim_row(struct table *table);

size_t table_rows(const struct table *table);
