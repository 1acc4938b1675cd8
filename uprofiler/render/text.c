#include "render/text.h"

#include <math.h>
#include <sys/param.h>

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"

#define BAR_WIDTH 12
#define DEFAULT_CELL_WIDTH 200
#define LINE_WIDTH 110
#define MAX_SENTENCE_WIDTH 2000

static char *draw_bar(double share, bool unicode)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	char bar[BAR_WIDTH * sizeof("█")] = "", *end = bar;

	for (long left = lround(share * BAR_WIDTH * 8); left > 0; left -= 8)
		end = stpcpy(end, unicode ? eighths[MIN(left, 8)] : left >= 4 ? "#" : "");
	return xstrdup(bar);
}

/* Returns the text of cell @index, where the headings count as the first row. */
static char *text_at(const struct table *table, size_t index, bool unicode)
{
	size_t columns = table->headings.count;

	if (index < columns)
		return text_fit(table->headings.at[index] + (*table->headings.at[index] == '#'),
				DEFAULT_CELL_WIDTH);

	const struct table_cell *cell = &table->cells.at[index - columns];

	return cell->is_bar ? draw_bar(cell->value, unicode) :
			      text_fit(cell->text, cell->max_width ?: DEFAULT_CELL_WIDTH);
}

static void print_row(const struct table *table, size_t first, const size_t *widths,
		      struct text_style style, FILE *file)
{
	size_t columns = table->headings.count, spaces = 0;
	bool dim = style.color && first && table->cells.at[first - columns].dim;

	fputs(dim ? DIM : "", file);
	for (size_t column = 0; column < columns; column++) {
		AUTO_FREE char *text = text_at(table, first + column, style.unicode);
		size_t padding = widths[column] - text_characters(text);
		bool is_numeric = *table->headings.at[column] == '#';

		/* Spaces are written only when something follows them. */
		spaces += (widths[column] ? 2 : 0) + (is_numeric ? padding : 0);
		if (*text) {
			fprintf(file, "%*s%s", (int)spaces, "", text);
			spaces = 0;
		}
		spaces += is_numeric ? 0 : padding;
	}
	fputs(dim ? PLAIN "\n" : "\n", file);
}

void text_render_table(const struct table *table, struct text_style style, FILE *file)
{
	size_t columns = table->headings.count, count = columns + table->cells.count;
	AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = text_at(table, i, style.unicode);

		widths[i % columns] = MAX(widths[i % columns], text_characters(text));
	}
	for (size_t first = 0; first < count; first += columns)
		print_row(table, first, widths, style, file);
	if (table->total_rows > table_rows(table))
		fprintf(file, "  and %zu more%s (--top all lists them)\n",
			table->total_rows - table_rows(table), table->omitted_note ?: "");
}

/* Prints @sentence, wrapped at spaces. @escape is the ANSI sequence for its style, or NULL. */
static void print_sentence(const char *sentence, const char *escape, FILE *file)
{
	AUTO_FREE char *words = text_fit(sentence, MAX_SENTENCE_WIDTH);
	size_t column = 0;

	fputs(escape ?: "", file);
	for (char *rest = words, *word; (word = strsep(&rest, " "));) {
		size_t width = text_characters(word);
		bool fits = column + 1 + width <= LINE_WIDTH;

		fprintf(file, "%s%s", word == words ? "" : fits ? " " : "\n", word);
		column = word != words && fits ? column + 1 + width : width;
	}
	fputs(escape ? PLAIN "\n" : "\n", file);
}

static void print_sentences(const string_list *sentences, const char *escape, FILE *file)
{
	vec_each(sentence, sentences)
		print_sentence(*sentence, escape, file);
}

void text_render(const struct view *view, struct text_style style, FILE *file)
{
	bool has_text = view->heading || view->findings.count || view->details.count;

	if (view->heading) {
		AUTO_FREE char *heading = text_fit(view->heading, MAX_SENTENCE_WIDTH);

		fprintf(file, "%s%s\n", heading, view_caveats(view).text);
	}
	print_sentences(&view->findings, style.color ? BOLD : NULL, file);
	print_sentences(&view->details, NULL, file);
	vec_each(table, &view->tables) {
		if (has_text || table > view->tables.at)
			fputc('\n', file);
		if (*table->caption && (view->tables.count > 1 || table->caption_is_needed))
			print_sentence(table->caption, NULL, file);
		text_render_table(table, style, file);
	}
	if (view->notes.count)
		fputc('\n', file);
	print_sentences(&view->notes, style.color ? DIM : NULL, file);
}
