#include "render/html.h"

#include <ctype.h>
#include <math.h>

#include "render/gnuplot.h"
#include "render/html_template.h"
#include "render/shell_quote.h"

/* Writes @text so that it is safe between tags, and in an attribute within double quotes. */
static void put_text(FILE *file, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(file, "&#%d;", *at);
		else
			fputc(*at, file);
	}
}

static void put_element(FILE *file, const char *before, const char *text, const char *after)
{
	fputs(before, file);
	put_text(file, text);
	fputs(after, file);
}

/* Embeds the view's plots as an SVG in an <img> element, where browsers run no scripts. */
static void put_plots(FILE *file, const struct view *view, const struct signal_state *signals,
		      warning_list *warnings)
{
	AUTO_FREE char *svg = NULL;
	size_t bytes = 0;
	struct error *error = gnuplot_render_svg(view, signals, &svg, &bytes);

	if (error) {
		warning_add(warnings, "no_plots", "install gnuplot (Debian: gnuplot-nox)",
			    "the report lacks its plots: %s", error->message);
		error_free(error);
		return;
	}
	fputs("<img alt=\"A plot of the table below\" src=\"data:image/svg+xml,", file);
	for (const unsigned char *at = (const unsigned char *)svg; bytes--; at++) {
		if (*at < 0x80 && (isalnum(*at) || (*at && strchr(" '.,:/=-()", *at))))
			fputc(*at, file);
		else
			fprintf(file, "%%%02x", *at);
	}
	fputs("\">\n", file);
}

static void put_cell(FILE *file, const struct table_cell *cell, bool is_numeric)
{
	if (cell->is_bar) {
		fprintf(file, "<td><span class=\"bar\" style=\"width: %.0f%%\"></span></td>",
			100 * cell->value);
		return;
	}
	/* The page sorts a numeric column by these values. */
	if (is_numeric)
		fprintf(file, "<td class=\"n\" data-value=\"%.9g\">",
			isfinite(cell->value) ? cell->value : 0);
	put_element(file, is_numeric ? "" : "<td>", cell->text, "</td>");
}

static void put_table(FILE *file, const struct view *view, const struct table *table)
{
	size_t columns = table->headings.count, rows = view_rows(view, 0, table_rows(table));
	size_t total = table->total_rows ?: table_rows(table);

	put_element(file, "<h3>", table->caption,
		    "</h3>\n<div class=\"scroll\"><table><thead><tr>");
	vec_each(heading, &table->headings) {
		bool is_numeric = **heading == '#';

		if (**heading)
			put_element(file, is_numeric ? "<th class=\"n\"><button>" : "<th><button>",
				    *heading + is_numeric, "</button></th>");
		else
			fputs("<th></th>", file);
	}
	fputs("</tr></thead><tbody>\n", file);
	for (size_t row = 0; row < rows; row++) {
		const struct table_cell *cells = &table->cells.at[row * columns];

		fputs(cells->dim ? "<tr class=\"dim\">" : "<tr>", file);
		for (size_t column = 0; column < columns; column++)
			put_cell(file, &cells[column], *table->headings.at[column] == '#');
		fputs("</tr>\n", file);
	}
	fputs("</tbody></table></div>\n", file);
	if (total > rows)
		fprintf(file,
			"<p class=\"note\">These are the first %zu of %zu. The result file has "
			"them all.</p>\n",
			rows, total);
}

static void put_heat_map(FILE *file, const struct heat_map *map)
{
	put_element(file, "<h3>", map->title, "</h3>\n<div><div class=\"map\">\n");
	vec_each(row, &map->rows) {
		put_element(file, "<div><b>", row->group, "</b> ");
		put_element(file, "", row->name, "</div><div class=\"cells\">");
		vec_each(cell, &row->cells) {
			fprintf(file, "%s<i class=\"s%d\" title=\"",
				cell->after_gap ? "<u></u>" : "", cell->shade);
			put_element(file, "", cell->description, "\"></i>");
		}
		fputs("</div>\n", file);
	}
	fputs("</div>\n<p class=\"legend\">", file);
	for (size_t shade = 0; shade < map->legend.count; shade++) {
		fprintf(file, "<span><i class=\"s%zu\"></i> ", shade);
		put_element(file, "", map->legend.at[shade], "</span> ");
	}
	put_element(file, "</p>\n<p class=\"detail\">", map->hint, "</p>\n</div>\n");
}

static void put_conclusion(FILE *file, const struct view *view)
{
	fputs("<div class=\"conclusion\">", file);
	vec_each(sentence, &view->findings)
		put_element(file, "<p>", *sentence, "</p>");
	vec_each(sentence, &view->details)
		put_element(file, "<p>", *sentence, "</p>");
	put_element(file, "<p>", view->heading, view_caveats(view).text);
	fputs("</p></div>\n", file);
}

static void put_warnings(FILE *file, const struct view *view, bool is_alone)
{
	vec_each(warning, view->warnings) {
		fputs("<p class=\"warning\"><b>Warning", file);
		if (!is_alone)
			put_element(file, " in ", view->label, "");
		put_element(file, ":</b> ", warning->message, ".<br>");
		put_element(file, "Hint: ", warning->hint, ".</p>\n");
	}
}

static void put_section(FILE *file, const struct view *view, const struct signal_state *signals,
			warning_list *warnings)
{
	AUTO_FREE char *command = shell_quote(&view->command);

	put_element(file, "<section>\n<h2>", view->title, ": ");
	put_element(file, "", view->label, "</h2>\n");
	if (view->map.title)
		put_heat_map(file, &view->map);
	if (view->plots.count)
		put_plots(file, view, signals, warnings);
	vec_each(table, &view->tables)
		put_table(file, view, table);
	vec_each(sentence, &view->notes)
		put_element(file, "<p class=\"note\">", *sentence, "</p>\n");
	put_element(file, "<h3>To measure it again</h3>\n<pre>", command, "</pre>\n");
	put_element(file, "<p class=\"note\">", view->effort.text, " on ");
	put_element(file, "", view->machine, ".</p>\n</section>\n");
}

/* Returns the subject that all views share, or NULL. */
static const char *common_subject(const struct view *views, size_t count)
{
	const char *first = views->subject ?: views->heading;

	for (size_t i = 1; i < count; i++) {
		if (views[i].subject && strcmp(views[i].subject, first) != 0)
			return NULL;
	}
	return first;
}

void html_render(const struct view *overview, const struct view *views, size_t count,
		 const struct signal_state *signals, FILE *file, warning_list *warnings)
{
	struct label results = text_count(count, "result");
	const char *title = common_subject(views, count) ?: results.text;

	fputs(report_head, file);
	put_element(file, "<title>bbprof: ", title, "</title>\n");
	put_element(file, "<h1>", title, "</h1>\n");
	vec_each(table, &overview->tables)
		put_table(file, overview, table);
	for (size_t i = 0; i < count; i++)
		put_conclusion(file, &views[i]);
	for (size_t i = 0; i < count; i++)
		put_warnings(file, &views[i], count == 1);
	for (size_t i = 0; i < count; i++)
		put_section(file, &views[i], signals, warnings);
	fputs(report_tail, file);
}
