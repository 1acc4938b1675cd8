/*
 * A view is what a command has to say about a result: sentences, tables and plots. The renderers
 * draw it as text, HTML or a picture, and know nothing of commands. All texts in it are raw.
 */
#pragma once

#include "render/format.h"
#include "render/plot.h"
#include "render/table.h"
#include "util/warning.h"
#include "util/words.h"

/* What the user has asked to see. */
struct view_options {
	size_t rows; /* of a table, or 0 for its default */
	const char *by; /* what a row stands for, or NULL */
	bool detailed; /* for the report, which has room for every table */
};

#define HEAT_MAP_SHADES 6

struct heat_cell {
	int shade; /* from 0 to HEAT_MAP_SHADES */
	bool after_gap;
	char *description;
};

struct heat_row {
	const char *group;
	char *name;
	VEC(struct heat_cell) cells;
};

/* Rows of shaded cells, which only the report draws. */
struct heat_map {
	const char *title, *hint;
	VEC(struct heat_row) rows;
	word_list legend; /* for each shade */
};

struct view {
	struct view_options options;
	const char *title; /* of this kind of result, such as "Profile" */
	const char *label; /* tells it from other results, such as its file's name */
	char *subject; /* a short name for what was measured, or NULL for the heading */
	char *heading; /* or NULL */
	bool emulated, incomplete;
	word_list findings; /* the answer, in sentences */
	word_list details; /* further sentences, before the tables */
	table_list tables;
	word_list notes; /* on the method, after the tables */
	plot_list plots;
	struct heat_map map;
	const warning_list *warnings; /* or NULL */
	word_list verbose_lines; /* which follow the warnings under --verbose */
	word_list command; /* that would measure it again */
	struct label effort; /* such as "120 trials" */
	char *machine; /* in words */
};

void view_deinit(struct view *view);
/* Returns how many of a table's @count rows to add, where @usual is the default on a terminal. */
size_t view_rows(const struct view *view, size_t usual, size_t count);
/* Adds an option to the command, unless its @value is NULL or "unknown". */
void view_add_option(struct view *view, const char *option, const char *value);
/* Adds a plot whose title is the view's subject and then @what. */
NEVER_NULL struct plot *view_add_plot(struct view *view, const char *what, struct plot_axis x,
				      struct plot_axis y);
/* Returns " (emulated)", " (incomplete)", both or nothing. */
struct label view_caveats(const struct view *view);
