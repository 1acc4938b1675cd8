/* A table that can be printed as text or as HTML. Its texts are raw, and whoever prints escapes
 * them. */
#pragma once

#include "util/vec.h"

struct grid_cell {
	char *text;
	double value; /* by which a page sorts it, or NAN for words */
};

struct grid {
	char *caption;
	VEC(char *) headings; /* one that starts with # is that of a number */
	VEC(struct grid_cell) cells; /* row after row */
};

typedef VEC(struct grid) grid_list;

/* Valid until the next is added. */
NEVER_NULL struct grid *grid_add(grid_list *grids, const char *format, ...) PRINTF_LIKE(2);
void grid_heading(struct grid *grid, const char *format, ...) PRINTF_LIKE(2);
/* @headings ends with NULL. */
void grid_headings(struct grid *grid, const char *const *headings);
void grid_cell(struct grid *grid, double value, const char *format, ...) PRINTF_LIKE(3);
void grid_list_deinit(grid_list *grids);

/* Without its caption, in aligned columns. */
void grid_print(const struct grid *grid, FILE *file);
