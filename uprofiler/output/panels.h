/* The parts of a picture, as gnuplot commands. Each draws one panel. */
#pragma once

#include "output/plot.h"

/* Okabe and Ito's palette, which readers with color blindness can tell apart. */
#define PANEL_COLORS 7
extern const char *const panel_colors[PANEL_COLORS];

/* Resets the style, and names the function, the program and @subject above the panel. */
void panel_begin(FILE *script, const struct result *result, const char *subject);

void panel_importance(FILE *script, const struct result *profile);
void panel_addresses(FILE *script, const struct result *profile);
/* Overlays the inputs that are ranking curves. */
void panel_curves(FILE *script, const struct plot_input *inputs, size_t count);
void panel_scenarios(FILE *script, const struct result *result);
void panel_traffic(FILE *script, const struct result *result);
/* For a result that has a form. Returns how many it has drawn. */
size_t panel_view(FILE *script, const struct result *result);
/* Draws several, and returns how many. They leave settings behind, and so come last. */
size_t panel_bench(FILE *script, const struct result *result);
