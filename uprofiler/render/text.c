/* A view as text. */
#include "output/cells.h"
#include "render/view.h"

#define SENTENCE_WIDTH 400

static void put_sentences(const struct table *table, const word_list *sentences, const char *paint)
{
	vec_each(sentence, sentences) {
		fputs(cell_paint(table, paint), table->file);
		cell_text(table, *sentence, SENTENCE_WIDTH);
		fprintf(table->file, "%s\n", cell_paint(table, PLAIN));
	}
}

static void put_heading(const struct table *table, const struct view *view)
{
	cell_text(table, view->heading, SENTENCE_WIDTH);
	table_end_heading(table);
}

void table_put_view(const struct table *table)
{
	CLEANUP(view_deinit) struct view view = view_of(table->result);

	put_heading(table, &view);
	put_sentences(table, &view.findings, BOLD);
	vec_each(grid, &view.grids) {
		fputc('\n', table->file);
		if (view.grids.count > 1)
			put_sentences(table, &(word_list){ &grid->caption, .count = 1 }, "");
		grid_print(grid, table->file);
	}
	fputc('\n', table->file);
	put_sentences(table, &view.methods, DIM);
}

void table_put_view_sentences(const struct table *table)
{
	CLEANUP(view_deinit) struct view view = view_of(table->result);

	put_sentences(table, &view.findings, "");
	put_heading(table, &view);
	put_sentences(table, &view.methods, "");
}
