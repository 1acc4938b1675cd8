/*
 * A view is a result prepared for display, as sentences, tables and plots. The renderers draw it as
 * text, HTML or a picture, and know nothing about commands. Its strings are not escaped.
 */
#pragma once

#include "render/number_format.h"
#include "render/view_plot.h"
#include "render/view_table.h"
#include "util/string_list.h"
#include "util/warning.h"

/* What the user has asked to see. */
struct view_options {
	size_t rows; /* rows in a table (--top), or 0 for the table's default */
	const char *by; /* what a row stands for (--by), or NULL */
	bool detailed; /* set for the HTML report, which shows every table */
};

#define HEAT_MAP_SHADES 6

struct heat_cell {
	int shade; /* from 0 to HEAT_MAP_SHADES */
	bool after_gap; /* drawn with a gap before it */
	char *description;
};

struct heat_row {
	const char *group;
	char *name;
	VEC(struct heat_cell) cells;
};

/* Rows of shaded cells. Only the HTML report draws them. */
struct heat_map {
	const char *title, *hint;
	VEC(struct heat_row) rows;
	string_list legend; /* one text for each shade */
};

struct view {
	struct view_options options;
	const char *title; /* name of the kind of result, such as "Profile" */
	const char *label; /* distinguishes it from other results, such as by file name */
	char *subject; /* short name of what was measured, or NULL to use the heading */
	char *heading; /* or NULL */
	bool emulated, incomplete;
	string_list findings; /* the main conclusions, as sentences */
	string_list details; /* further sentences, before the tables */
	table_list tables;
	string_list notes; /* notes on the method, after the tables */
	plot_list plots;
	struct heat_map map;
	const warning_list *warnings; /* or NULL */
	string_list verbose_lines; /* printed after the warnings with --verbose */
	string_list command; /* command line that repeats the measurement */
	struct label effort; /* how much was measured, such as "120 trials" */
	char *machine; /* description of the machine */
};

void view_deinit(struct view *view);
/* Returns how many of a table's @count rows to show. @default_rows applies without --top. */
size_t view_rows(const struct view *view, size_t default_rows, size_t count);
/* Appends an option to the view's command line, unless @value is NULL or "unknown". */
void view_add_option(struct view *view, const char *option, const char *value);
/* Adds a plot whose title is the view's subject and then @what. */
NEVER_NULL struct plot *view_add_plot(struct view *view, const char *what, struct plot_axis x,
				      struct plot_axis y);
/* Returns a suffix for headings that says whether the result is emulated or incomplete, or "". */
struct label view_caveats(const struct view *view);
