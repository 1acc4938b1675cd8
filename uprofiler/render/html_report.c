#include "render/html_report.h"

#include "output/table.h"
#include "render/html.h"
#include "render/html_style.h"
#include "render/shell_quote.h"
#include "render/view.h"
#include "result/form.h"
#include "util/text.h"

static void put_title(FILE *file, const struct result *result)
{
	if (form_of(result)) {
		CLEANUP(view_deinit) struct view view = view_of(result);

		html_text(file, view.heading);
		return;
	}
	if (result->kind == RESULT_MEMBENCH) {
		fputs("The memory of ", file);
		html_text(file, result->machine.cpu);
		return;
	}
	html_text(file, result->target.function ?: "Regions");
	fputs(" in ", file);
	html_text(file, text_basename(result->target.program));
}

static void put_conclusion(FILE *file, const struct result *result)
{
	AUTO_FREE char *text = NULL;
	size_t bytes;
	FILE *lines = xmemstream(&text, &bytes);

	table_print_conclusion(result, lines);
	fclose(lines);
	fputs("<div class=\"conclusion\">", file);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		fputs("<p>", file);
		html_text(file, line);
		fputs("</p>", file);
	}
	fputs("</div>\n", file);
}

static void put_warnings(FILE *file, const struct plot_input *input, bool alone)
{
	vec_each(warning, &input->result->warnings) {
		fputs("<p class=\"warning\"><b>Warning", file);
		fputs(alone ? "" : " in ", file);
		html_text(file, alone ? "" : input->label);
		fputs(":</b> ", file);
		html_text(file, warning->message);
		fputs(".<br>Hint: ", file);
		html_text(file, warning->hint);
		fputs(".</p>\n", file);
	}
}

static void put_picture(FILE *file, const struct plot_input *input,
			const struct signal_state *signals, warning_list *warnings)
{
	AUTO_FREE char *svg = NULL;
	size_t bytes;
	struct error *error = plot_render(input, signals, &svg, &bytes);

	if (error)
		warning_add(warnings, "no_plots", "install gnuplot (Debian: gnuplot-nox)",
			    "the report lacks its plots: %s", error->message);
	else
		html_picture(file, svg, bytes, "A plot of the table below");
	error_free(error);
}

static void put_method(FILE *file, const struct result *result)
{
	AUTO_FREE char *command = command_of(result);
	AUTO_FREE char *machine = xasprintf(
		"%s on %s (%s), Linux %s, with pages of %s.",
		(result->kind == RESULT_MEMBENCH ? text_count(result->bench.points.count, "point") :
		 result->kind >= RESULT_ROI	 ? text_count(1, "run") :
						   text_count(result->trials, "trial"))
			.text,
		result->machine.cpu, result->machine.arch, result->machine.kernel,
		text_size((double)result->machine.page_bytes).text);

	fputs("<h3>To measure it again</h3>\n<pre>", file);
	html_text(file, command);
	fputs("</pre>\n<p class=\"note\">", file);
	html_text(file, machine);
	fputs("</p>\n", file);
}

static void put_section(FILE *file, const struct plot_input *input,
			const struct signal_state *signals, warning_list *warnings)
{
	static const char *const titles[] = {
		[RESULT_PROFILE] = "Profile",	     [RESULT_RANK] = "Ranking curve",
		[RESULT_MIGRATE] = "Placement",	     [RESULT_MEMBENCH] = "Memory benchmark",
		[RESULT_ROI] = "Traffic of regions", [RESULT_COUNTERS] = "Counters",
		[RESULT_REGULATE] = "Regulation",    [RESULT_INJECT] = "Injection"
	};
	static void (*const tables[RESULT_KINDS])(
		FILE *, const struct result *) = { [RESULT_RANK] = html_points,
						   [RESULT_MIGRATE] = html_scenarios,
						   [RESULT_MEMBENCH] = html_bench,
						   [RESULT_ROI] = html_traffic };
	const struct result *result = input->result;

	fprintf(file, "<section>\n<h2>%s: ", titles[result->kind]);
	html_text(file, input->label);
	fputs("</h2>\n", file);
	if (result->kind == RESULT_PROFILE) {
		fprintf(file,
			"<p>A page's impact is the time %s by that page alone, as a share of the "
			"call's time.</p>\n"
			"<h3>The address space</h3>\n<div>",
			strcmp(result->mode, "keep") == 0 ? "saved" : "added");
		html_map(file, result);
		fputs("</div>\n<h3>Objects</h3>\n", file);
		html_objects(file, result);
		fputs("<h3>Pages</h3>\n", file);
		html_pages(file, result);
	} else {
		put_picture(file, input, signals, warnings);
		(tables[result->kind] ?: html_view)(file, result);
	}
	put_method(file, result);
	fputs("</section>\n", file);
}

void report_write(const struct plot_input *inputs, size_t count, const struct signal_state *signals,
		  FILE *file, warning_list *warnings)
{
	fprintf(file, "%s<title>bbprof: ", report_head);
	put_title(file, inputs->result);
	fputs("</title>\n<h1>", file);
	put_title(file, inputs->result);
	fputs("</h1>\n", file);
	for (size_t i = 0; i < count; i++)
		put_conclusion(file, inputs[i].result);
	for (size_t i = 0; i < count; i++)
		put_warnings(file, &inputs[i], count == 1);
	for (size_t i = 0; i < count; i++)
		put_section(file, &inputs[i], signals, warnings);
	fputs(report_tail, file);
}
