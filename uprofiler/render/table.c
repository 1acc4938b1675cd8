#include "render/table.h"

#include <sys/param.h>

#include "util/text.h"

#define MOST_WIDTH 100

#define FORMATTED(format)                              \
	({                                             \
		va_list args;                          \
		va_start(args, format);                \
		char *made = xvasprintf(format, args); \
		va_end(args);                          \
		made;                                  \
	})

struct grid *grid_add(grid_list *grids, const char *format, ...)
{
	vec_push(grids, .caption = FORMATTED(format));
	return &grids->at[grids->count - 1];
}

void grid_heading(struct grid *grid, const char *format, ...)
{
	vec_push(&grid->headings, FORMATTED(format));
}

void grid_headings(struct grid *grid, const char *const *headings)
{
	for (; *headings; headings++)
		vec_push(&grid->headings, xstrdup(*headings));
}

void grid_cell(struct grid *grid, double value, const char *format, ...)
{
	vec_push(&grid->cells, FORMATTED(format), value);
}

void grid_list_deinit(grid_list *grids)
{
	vec_each(grid, grids) {
		free(grid->caption);
		vec_each(heading, &grid->headings)
			free(*heading);
		vec_free(&grid->headings);
		vec_each(cell, &grid->cells)
			free(cell->text);
		vec_free(&grid->cells);
	}
	vec_free(grids);
}

/* The headings count as the first row. */
static char *text_at(const struct grid *grid, size_t index)
{
	size_t columns = grid->headings.count;

	if (index >= columns)
		return text_fit(grid->cells.at[index - columns].text, MOST_WIDTH);
	return text_fit(grid->headings.at[index] + (*grid->headings.at[index] == '#'), MOST_WIDTH);
}

void grid_print(const struct grid *grid, FILE *file)
{
	size_t columns = grid->headings.count, count = columns + grid->cells.count, owed = 0;
	AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = text_at(grid, i);

		widths[i % columns] = MAX(widths[i % columns], text_characters(text));
	}
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = text_at(grid, i);
		size_t column = i % columns, spare = widths[column] - text_characters(text);
		bool number = *grid->headings.at[column] == '#';

		/* Spaces are written only once something follows them. */
		owed += (widths[column] ? 2 : 0) + (number ? spare : 0);
		if (*text) {
			fprintf(file, "%*s%s", (int)owed, "", text);
			owed = 0;
		}
		owed += number ? 0 : spare;
		if (column + 1 == columns) {
			fputc('\n', file);
			owed = 0;
		}
	}
}
