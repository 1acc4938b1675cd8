#include "output/plot.h"

#include "output/panels.h"
#include "render/gnuplot.h"
#include "result/form.h"
#include "util/text.h"

#define PANEL_INCHES 2.7
#define LONE_PANEL_INCHES 3.5

const char *const plot_view_names[] = { "both", "importance", "address", NULL };
const char *const panel_colors[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				     "#e69f00", "#56b4e9", "#555555" };

void panel_begin(FILE *script, const struct result *result, const char *subject)
{
	fputs("unset label; unset arrow; unset object; unset xlabel; set autoscale\n"
	      "set border 3 lc rgb '#444444'\n"
	      "set xtics autofreq nomirror out scale 0.6\n"
	      "set ytics nomirror out scale 0.6\n"
	      "set grid ytics lt 1 lw 0.6 lc rgb '#e2e2e2' back\n"
	      "set key top right reverse Left samplen 1.5\n"
	      "set style fill solid 1 noborder\n"
	      "set lmargin 9; set rmargin 3\n"
	      "set title ",
	      script);
	if (result) {
		gnuplot_text(script, result->target.function ?: "Regions", 32);
		fputs(".' in '.", script);
		gnuplot_text(script, text_basename(result->target.program), 24);
		fprintf(script, ".'%s%s: '.", result->machine.emulated ? " (emulated)" : "",
			result->complete ? "" : " (incomplete)");
	}
	gnuplot_text(script, subject, result ? 60 : 100);
	fputs(" offset 0,-0.5\n", script);
}

char *plot_script(const struct plot_input *inputs, size_t count, enum plot_view view,
		  double *height_inches)
{
	AUTO_FREE char *text = NULL;
	size_t bytes, kinds[RESULT_KINDS] = { 0 };

	for (size_t i = 0; i < count; i++)
		kinds[inputs[i].result->kind]++;

	size_t panels = kinds[RESULT_PROFILE] * (view == VIEW_BOTH ? 2 : 1) +
			(kinds[RESULT_RANK] > 0) + kinds[RESULT_MIGRATE] + kinds[RESULT_ROI];
	FILE *script = xmemstream(&text, &bytes);

	for (size_t i = 0; i < count; i++) {
		if (inputs[i].result->kind != RESULT_PROFILE)
			continue;
		if (view != VIEW_ADDRESS)
			panel_importance(script, inputs[i].result);
		if (view != VIEW_IMPORTANCE)
			panel_addresses(script, inputs[i].result);
	}
	if (kinds[RESULT_RANK])
		panel_curves(script, inputs, count);
	for (size_t i = 0; i < count; i++) {
		if (inputs[i].result->kind == RESULT_MIGRATE)
			panel_scenarios(script, inputs[i].result);
		if (inputs[i].result->kind == RESULT_ROI)
			panel_traffic(script, inputs[i].result);
		if (form_of(inputs[i].result))
			panels += panel_view(script, inputs[i].result);
	}
	for (size_t i = 0; i < count; i++) {
		if (inputs[i].result->kind == RESULT_MEMBENCH)
			panels += panel_bench(script, inputs[i].result);
	}
	fclose(script);
	*height_inches = panels == 1 ? LONE_PANEL_INCHES : PANEL_INCHES * (double)panels;
	return xasprintf("set multiplot layout %zu,1\n%sunset multiplot\n", panels, text);
}

struct error *plot_draw(const struct plot_input *inputs, size_t count, enum plot_view view,
			const char *path, const struct signal_state *signals)
{
	double height_inches;
	AUTO_FREE char *script = plot_script(inputs, count, view, &height_inches);

	return gnuplot_draw(script, height_inches, path, signals);
}

struct error *plot_render(const struct plot_input *input, const struct signal_state *signals,
			  char **svg, size_t *bytes)
{
	double height_inches;
	AUTO_FREE char *script = plot_script(input, 1, VIEW_BOTH, &height_inches);

	return gnuplot_render(script, height_inches, signals, svg, bytes);
}
